"""Fails unless each result has the changes merged in: `python -m bench.merged_rows ORDERS CHANGES RESULT...`.

A result is a Delta table or a folder of Parquet files. They are compared by their number of rows and a sum of hashes.
"""

import sys
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from duckdb import DuckDBPyRelation

from bench import orders
from bench.duckdb_peer import connect


def digest(rows: DuckDBPyRelation) -> object:
    return rows.aggregate(f"count(*), sum(hash({', '.join(orders.row(0))}))").fetchall()


def main(stored: str, changes: str, *results: str) -> None:
    connection = connect()
    before, changed = connection.read_parquet(stored), connection.read_parquet(changes)
    wanted = digest(before.join(changed, "order_id", "anti").union(changed))
    for result in results:
        if Path(result, "_delta_log").exists():
            batches = QueryBuilder().register("t", DeltaTable(result)).execute("SELECT * FROM t")
            rows = connection.from_arrow(pa.RecordBatchReader.from_stream(batches))
        else:
            rows = connection.read_parquet(f"{result}/*.parquet")
        if digest(rows) != wanted:
            raise SystemExit(f"{result} does not hold the merged orders")


if __name__ == "__main__":
    main(*sys.argv[1:])
