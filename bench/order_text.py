"""Writes the orders of a Parquet file as text: `python -m bench.order_text PARQUET csv|jsonl FILE`.

The nested object stays JSON text, so that every reader is asked for the same flat columns.
"""

import sys

from bench.duckdb_peer import connect

ORDERS = """SELECT * REPLACE (strftime(source_updated_at, '%Y-%m-%dT%H:%M:%S.%fZ') AS source_updated_at)
    FROM read_parquet($parquet)"""


def main(parquet: str, kind: str, file: str) -> None:
    connection = connect()
    connection.execute("SET preserve_insertion_order = true; SET TimeZone = 'UTC'")
    form = {"csv": "csv", "jsonl": "json"}[kind]
    connection.execute(f"COPY ({ORDERS}) TO $file (FORMAT {form})", {"parquet": parquet, "file": file})


if __name__ == "__main__":
    main(*sys.argv[1:])
