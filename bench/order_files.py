"""Writes orders as Parquet: `python -m bench.order_files FILE KEY ROWS [scattered|recent COUNT]`.

These are the rows of `bench.orders`, made a column at a time. KEY is `integer`, or `string` for a random-looking one.
With a COUNT they are the next revision of that many of the ROWS orders.
"""

import json
import sys

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bench import orders
from bench.duckdb_peer import connect

ORDERS = """SELECT {key} AS order_id, (noise % 500000)::BIGINT AS customer_id,
    $statuses[1 + ((noise >> 20) % 6)::INT] AS status,
    ((noise >> 8) % 1000000 * 0.01)::DECIMAL(18, 2) AS amount, 1 + ((noise >> 30) % 20)::BIGINT AS quantity,
    if(noise % 3 = 0, (noise >> 12) % 1000 / 4000, NULL) AS discount, noise % 11 = 0 AS is_gift,
    'user' || noise % 500000 || '@example.com' AS email,
    if(noise % 4 = 0, concat_ws(' ', {words}), NULL) AS note,
    DATE '2026-01-01' + (key // 86400)::INT AS order_date,
    make_timestamptz((1767225600 + key + 86400 * $revision) * 1000000 + (noise % 1000000)::BIGINT) AS source_updated_at,
    format('{{{{"city":"{{}}","zip":"{{:05d}}"}}}}', $cities[1 + ((noise >> 40) % 8)::INT], noise % 99991) AS shipping
FROM seeds"""


def seeds(keys: NDArray[np.int64], revision: int) -> pa.Table:
    mixed = (keys.astype(np.uint64) + 1) * 0x9E3779B97F4A7C15 + 0xD1B54A32D192ED03 * revision
    mixed = (mixed ^ mixed >> 31) * 0xBF58476D1CE4E5B9
    return pa.table({"key": keys, "noise": mixed ^ mixed >> 29})


def main(file: str, key: str, rows: str, which: str = "", count: str = "0") -> None:
    keys = np.arange(int(rows), dtype=np.int64)
    if which:
        among = keys if which == "scattered" else keys[-10 * int(count) :]
        keys = np.random.default_rng(0).choice(among, int(count), replace=False)
    revision = int(bool(which))
    connection = connect()
    connection.execute("SET preserve_insertion_order = true")
    connection.register("seeds", pa.Table.from_batches(seeds(keys, revision).to_batches(100_000)))
    words = ", ".join(f"$words[1 + ((noise >> {8 + 6 * word}) % 10)::INT]" for word in range(6))
    query = ORDERS.format(key="key" if key == "integer" else "md5(key::VARCHAR)", words=words)
    lists = {"statuses": orders.STATUSES, "cities": orders.CITIES, "words": orders.NOTE_WORDS}
    values = {name: list(texts) for name, texts in lists.items()} | {"revision": revision, "file": file}
    connection.execute(f"COPY ({query}) TO $file (FORMAT parquet)", values)

    for number, row in zip(keys, connection.read_parquet(file).limit(100).to_arrow_table().to_pylist(), strict=False):
        row |= {"order_id": number, "amount": float(row["amount"]), "shipping": json.loads(row["shipping"])}
        row |= {name: row[name].isoformat() for name in ("order_date", "source_updated_at")}
        if row != orders.row(int(number), revision):
            raise SystemExit(f"{row} is not the order that bench.orders makes")


if __name__ == "__main__":
    main(*sys.argv[1:])
