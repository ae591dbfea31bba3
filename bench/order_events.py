"""Changes to the orders as Debezium's PostgreSQL connector sends them: `python -m bench.order_events COUNT FILE`.

The connector has its default settings, the converter has schemas off, and the table has REPLICA IDENTITY FULL.
"""

import base64
import json
import random
import sys
from collections.abc import Iterator
from datetime import date

from bench import orders

# What the schema would have said, as --debezium-types takes it.
TYPES = "amount=Decimal(18,2),order_date=Date,source_updated_at=ZonedTimestamp"
_OPS = "cuuucuuduu"
_EVENTS_PER_TRANSACTION = 4
_FIRST_COMMIT_US = 1_767_225_600_000_000
_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


def row_counts(events: int) -> tuple[int, int]:
    """How many orders these events leave live, and how many deleted."""
    ops = (_OPS * (events // len(_OPS) + 1))[:events]
    return ops.count("c") - ops.count("d"), ops.count("d")


def _image(key: int, revision: int) -> str:
    row = orders.row(key, revision)
    cents = round(row["amount"] * 100)
    row["amount"] = base64.b64encode(cents.to_bytes(cents.bit_length() // 8 + 1)).decode()
    row["order_date"] = (date.fromisoformat(row["order_date"]) - date(1970, 1, 1)).days
    row["source_updated_at"] = row["source_updated_at"].replace("+00:00", "Z")
    row["shipping"] = json.dumps(row["shipping"], ensure_ascii=False)
    return _encode(row)


def _times(micros: int) -> str:
    return f'"ts_ms":{micros // 1000},"ts_us":{micros},"ts_ns":{micros * 1000}'


def _source(transaction: int, commit_us: int, last_commit_lsn: int, lsn: int) -> str:
    return (
        f'{{"version":"3.3.1.Final","connector":"postgresql","name":"shop","ts_ms":{commit_us // 1000},'
        f'"snapshot":"false","db":"shop","sequence":"[\\"{last_commit_lsn}\\",\\"{lsn}\\"]","ts_us":{commit_us},'
        f'"ts_ns":{commit_us * 1000},"schema":"public","table":"orders","txId":{transaction},"lsn":{lsn},"xmin":null}}'
    )


def lines(events: int) -> Iterator[str]:
    """Of every ten events two create an order, seven update a random live one and one deletes one."""
    chance = random.Random(0)
    live: list[tuple[int, int, str]] = []  # Key, revision and image.
    created = 0
    lsn = last_commit_lsn = 5_000_000_000
    for number in range(events):
        op = _OPS[number % len(_OPS)]
        if op == "c":
            before, after = "null", _image(created, 0)
            live.append((created, 0, after))
            created += 1
        else:
            chosen = chance.randrange(len(live))
            live[chosen], live[-1] = live[-1], live[chosen]
            key, revision, before = live.pop()
            after = "null" if op == "d" else _image(key, revision + 1)
            if op == "u":
                live.append((key, revision + 1, after))
        transaction, place = divmod(number, _EVENTS_PER_TRANSACTION)
        if place == 0:
            last_commit_lsn = lsn + 48
        lsn += 8 * chance.randrange(20, 60)
        commit_us = _FIRST_COMMIT_US + 1733 * transaction
        source = _source(1000 + transaction, commit_us, last_commit_lsn, lsn)
        sent = _times(commit_us + 250_000 + 37 * place)
        yield f'{{"before":{before},"after":{after},"source":{source},"transaction":null,"op":"{op}",{sent}}}\n'


def main(events: str, target: str) -> None:
    with open(target, "w", encoding="utf-8") as file:
        file.writelines(lines(int(events)))


if __name__ == "__main__":
    main(*sys.argv[1:])
