"""dlt copies the orders from PostgreSQL into a Delta table: `python -m bench.dlt_peer BACKEND URL FOLDER`.

It appends, which is its cheapest way to write. The table is FOLDER/shop/orders.
"""

import os
import sys
import time
from importlib import import_module
from pathlib import Path

import dlt
from dlt.sources.sql_database import sql_table

CORES = len(os.sched_getaffinity(0))
BACKENDS = {
    "pyarrow": {"backend": "pyarrow", "chunk_size": 100_000, "backend_kwargs": {"tz": "UTC"}},
    "connectorx": {
        "backend": "connectorx",
        "chunk_size": 1_000_000,
        "backend_kwargs": {"return_type": "arrow", "partition_on": "order_id", "partition_num": CORES},
    },
}


def main(backend: str, url: str, folder: str) -> None:
    os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": str(Path(folder, "work"))}
    # dlt would import these while it is timed.
    for module in ("connectorx", "deltalake", "psycopg2", "pyarrow.dataset", "pyarrow.parquet"):
        import_module(module)
    pipeline = dlt.pipeline("orders", destination=dlt.destinations.filesystem(folder), dataset_name="shop")
    start = time.perf_counter()
    # ConnectorX knows no gssencmode.
    source = sql_table(url.partition("?")[0], "orders", **BACKENDS[backend])
    pipeline.run(source, table_format="delta", write_disposition="append")
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
