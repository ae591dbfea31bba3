"""Fails unless Delta tables hold the orders that come as CSV: `psql ... | python -m bench.copied_rows TABLE...`.

Rows that a table marks as deleted are left out.
"""

import sys

from deltalake import DeltaTable

from bench.duckdb_peer import RECORD, connect


def main(*tables: str) -> None:
    connection = connect()
    types = {name: str(kind) for name, kind in connection.sqltype(RECORD).children}
    # Peers lay out JSON text in their own ways.
    values = [f"{name}::{kind}" for name, kind in types.items() if name != "shipping"]
    summary = f"count(*), sum(hash({', '.join(values)}, shipping ->> 'city', shipping ->> 'zip'))"
    source = (
        "read_csv('/dev/stdin', columns = $types, header = false, auto_detect = false, quote = '\"', escape = '\"')"
    )
    expected = connection.execute(f"SELECT {summary} FROM {source}", {"types": types}).fetchall()
    for table in tables:
        rows = connection.read_parquet(DeltaTable(table).file_uris())
        if "_is_deleted" in rows.columns:
            rows = rows.filter("NOT _is_deleted")
        if (found := rows.aggregate(summary).fetchall()) != expected:
            raise SystemExit(f"{table} does not hold the source's rows: its count and hash are {found}, not {expected}")


if __name__ == "__main__":
    main(*sys.argv[1:])
