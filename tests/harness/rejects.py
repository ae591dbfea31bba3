"""Reading the rows that a load has set aside."""

REJECT = ("--on-error", "reject")


def rejects(dest, *columns, table="t"):
    """These columns of a table's rejected rows, sorted. One column comes as plain values."""
    name = f"{table}_rejects"
    rows = dest.rows(name, *columns) if name in dest.tables() else []
    return [value for (value,) in rows] if len(columns) == 1 else rows


def places(dest, table="t"):
    """The sorted line, row or offset numbers with which their origins end."""
    return sorted(int(origin.split()[-1]) for origin in rejects(dest, "origin", table=table))


def waiting(lake):
    """The files of rejected rows that lie beside the ledgers."""
    return list(lake.folder.glob("*/*/_lakeload/*/rejected/*"))
