"""Fails unless a Delta table and a Parquet file hold the same orders: `python -m bench.same_rows TABLE FILE ROWS`.

Rows that the table marks as deleted, and its bookkeeping columns, are left out.

It is a process of its own because a child inherits its parent's peak memory, which would spoil later measurements.
"""

import sys

from deltalake import DeltaTable

from bench.duckdb_peer import connect

# The two lay out JSON text differently.
COLUMNS = "* EXCLUDE (shipping), shipping ->> 'city', shipping ->> 'zip'"


def main(table: str, file: str, rows: str) -> None:
    connection = connect()
    ours = connection.read_parquet(DeltaTable(table).file_uris())
    theirs = connection.read_parquet(file)
    if "_is_deleted" in ours.columns:
        ours = ours.filter("NOT _is_deleted")
    ours = ours.select(*(name for name in ours.columns if not name.startswith("_")))
    ours, theirs = ours.select(COLUMNS), theirs.select(COLUMNS)
    if not len(ours) == len(theirs) == int(rows) or len(ours.except_(theirs)) > 0:
        raise SystemExit(f"{table} and {file} do not hold the same {rows} rows")


if __name__ == "__main__":
    main(*sys.argv[1:])
