"""A peer appends a file of orders to a new Delta table: `python -m bench.file_peers duckdb|polars|dlt FILE FOLDER`.

Each is given the columns' types, and streams. The table is FOLDER/shop/orders.
"""

import os
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import polars as pl
import pyarrow as pa
from deltalake import write_deltalake

from bench import orders
from bench.duckdb_peer import connect

BATCH_ROWS = 122_880  # DuckDB's row group.
POLARS_TYPES = {
    "BIGINT": pl.Int64,
    "VARCHAR": pl.String,
    "DECIMAL(18, 2)": pl.Decimal(18, 2),
    "DOUBLE": pl.Float64,
    "BOOLEAN": pl.Boolean,
    "DATE": pl.String,
    "TIMESTAMPTZ": pl.String,
}


def duckdb_reader(source: Path) -> Callable[[], pa.RecordBatchReader]:
    connection = connect()
    connection.execute("SET TimeZone = 'UTC'")
    columns = orders.SQL_TYPES
    scan = {
        ".csv": f"read_csv($file, columns = {columns}, header = true, auto_detect = false, escape = '\"')",
        ".jsonl": f"read_json($file, columns = {columns}, format = 'newline_delimited')",
        ".parquet": "read_parquet($file)",
    }[source.suffix]
    return lambda: connection.execute(f"FROM {scan}", {"file": str(source)}).to_arrow_reader(BATCH_ROWS)


def with_duckdb(source: Path, folder: Path) -> Callable[[], object]:
    read = duckdb_reader(source)
    return lambda: write_deltalake(folder / "shop/orders", read())


def _polars_text(source: Path) -> pl.LazyFrame:
    """Times are quickest read as text and then by their format: from JSON, several times as quick."""
    schema = {name: POLARS_TYPES[kind] for name, kind in orders.SQL_TYPES.items()}
    if source.suffix == ".csv":
        rows = pl.scan_csv(source, schema=schema)
    else:
        # It reads no JSON number as a decimal.
        rows = pl.scan_ndjson(source, schema=schema | {"amount": pl.Float64}).cast({"amount": schema["amount"]})
    return rows.with_columns(
        pl.col("order_date").str.to_date("%Y-%m-%d"),
        pl.col("source_updated_at").str.to_datetime("%Y-%m-%dT%H:%M:%S%.6fZ", time_zone="UTC", cache=False),
    )


def with_polars(source: Path, folder: Path) -> Callable[[], object]:
    rows = pl.scan_parquet(source) if source.suffix == ".parquet" else _polars_text(source)
    return lambda: rows.sink_delta(folder / "shop/orders")


def with_dlt(source: Path, folder: Path) -> Callable[[], object]:
    """Arrow batches are its fastest way in, as it then leaves the rows alone."""
    os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": str(folder / "work")}
    for module in ("pyarrow.dataset", "pyarrow.parquet"):  # dlt would import these while it is timed.
        import_module(module)
    dlt, read = import_module("dlt"), duckdb_reader(source)
    pipeline = dlt.pipeline("orders", destination=dlt.destinations.filesystem(str(folder)), dataset_name="shop")
    return lambda: pipeline.run(iter(read()), table_name="orders", table_format="delta", write_disposition="append")


def main(library: str, source: str, folder: str) -> None:
    load = {"duckdb": with_duckdb, "polars": with_polars, "dlt": with_dlt}[library](Path(source), Path(folder))
    start = time.perf_counter()
    load()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
