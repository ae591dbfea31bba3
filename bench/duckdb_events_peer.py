"""DuckDB turns the order events into one Parquet file of live rows.

`python -m bench.duckdb_events_peer every|last INPUT OUTPUT`. It reads only the fields that it needs and may reorder
rows. It keeps no positions or tombstones, and does not sync. `every` decodes each event's image, as the query would
usually be written. `last` keeps the images as text and decodes only each key's last, which is the fastest way found.
"""

import sys
import time

from bench.duckdb_peer import connect

IMAGE = """STRUCT(order_id BIGINT, customer_id BIGINT, status VARCHAR, amount VARCHAR, quantity BIGINT,
    discount DOUBLE, is_gift BOOLEAN, email VARCHAR, note VARCHAR, order_date INTEGER, source_updated_at TIMESTAMPTZ,
    shipping VARCHAR)"""

# The type that an image is read as, and its key.
READINGS = {"every": (IMAGE, "after.order_id"), "last": ("JSON", "(after ->> 'order_id')::BIGINT")}


def live_rows(decodes: str) -> str:
    image, key = READINGS[decodes]
    # No amount is negative, so its bytes can be read as an unsigned number.
    return f"""
        WITH last AS (
            SELECT arg_max_null(after, source.lsn) AS image
            FROM read_json($source, format = 'newline_delimited',
                columns = {{before: 'STRUCT(order_id BIGINT)', after: '{image}', source: 'STRUCT(lsn BIGINT)'}})
            GROUP BY coalesce(before.order_id, {key}))
        SELECT * REPLACE (
            (('0x' || hex(from_base64(amount)))::INTEGER * 0.01)::DECIMAL(18, 2) AS amount,
            DATE '1970-01-01' + order_date AS order_date)
        FROM (SELECT unnest(image::{IMAGE}) FROM last WHERE image IS NOT NULL)"""


def main(decodes: str, source: str, target: str) -> None:
    connection = connect()
    start = time.perf_counter()
    connection.execute(f"COPY ({live_rows(decodes)}) TO $target (FORMAT parquet)", {"source": source, "target": target})
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
