"""DuckDB turns the orders stream into one Parquet file: `python -m bench.duckdb_peer INPUT OUTPUT`.

It is given the columns, and may reorder rows. It neither validates, merges nor syncs.
"""

import sys
import time

import duckdb

RECORD = """STRUCT(order_id BIGINT, customer_id BIGINT, status VARCHAR, amount DECIMAL(18, 2), quantity BIGINT,
    discount DOUBLE, is_gift BOOLEAN, email VARCHAR, note VARCHAR, order_date DATE, source_updated_at TIMESTAMPTZ,
    shipping JSON)"""


def connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"preserve_insertion_order": False, "autoinstall_known_extensions": False})


def main(source: str, target: str) -> None:
    connection = connect()
    start = time.perf_counter()
    connection.execute(
        f"""COPY (SELECT record.* FROM read_json($source, format = 'newline_delimited',
                columns = {{type: 'VARCHAR', record: '{RECORD}'}})
            WHERE type = 'RECORD') TO $target (FORMAT parquet)""",
        {"source": source, "target": target},
    )
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
