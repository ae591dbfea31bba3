"""Fails unless each Delta table has the orders of a Parquet file: `python -m bench.loaded_rows PARQUET TABLE...`.

They are compared by their number of rows and a sum of hashes, after a cast to the file's types.
"""

import sys

from deltalake import DeltaTable

from bench.duckdb_peer import connect


def main(parquet: str, *tables: str) -> None:
    connection = connect()
    wanted = connection.read_parquet(parquet)
    values = [f"{name}::{kind}" for name, kind in zip(wanted.columns, wanted.types, strict=True) if name != "shipping"]
    digest = f"count(*), sum(hash({', '.join(values)}, shipping ->> 'city', shipping ->> 'zip'))"
    expected = wanted.aggregate(digest).fetchall()
    for table in tables:
        if connection.read_parquet(DeltaTable(table).file_uris()).aggregate(digest).fetchall() != expected:
            raise SystemExit(f"{table} does not hold the orders of {parquet}")


if __name__ == "__main__":
    main(*sys.argv[1:])
