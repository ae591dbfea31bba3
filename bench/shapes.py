"""Singer inputs of about the same size and of awkward shapes: wide rows, many streams and large values."""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench import orders
from bench.measure import Contender, race
from bench.streams import singer_file
from bench.workspace import LAKELOAD, WORK, input_file

MANY = 500
VALUE_BYTES = 1_000_000
ORDER_BYTES = 340
LESS_MEMORY = "256MiB"
Messages = Iterator[dict[str, Any]]


def _schema(stream: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "SCHEMA", "stream": stream, "schema": schema, "key_properties": ["order_id"]}


def _record(stream: str, row: dict[str, Any]) -> dict[str, Any]:
    return {"type": "RECORD", "stream": stream, "record": row}


def _wide(rows: int) -> Messages:
    """Orders side by side."""
    properties: Any = orders.SCHEMA["properties"]
    parts = -(-MANY // len(properties))

    def side_by_side(each: list[dict[str, Any]]) -> dict[str, Any]:
        members = [(f"{name}{part or ''}", value) for part, one in enumerate(each) for name, value in one.items()]
        return dict(members[:MANY])

    yield _schema("wide", {"type": "object", "properties": side_by_side([properties] * parts)})
    for first in range(0, rows, parts):
        yield _record("wide", side_by_side([orders.row(first + part) for part in range(parts)]))


def _streams_in_turn(rows: int) -> Messages:
    for stream in range(MANY):
        yield _schema(f"s{stream}", orders.SCHEMA)
        for key in range(stream * rows // MANY, (stream + 1) * rows // MANY):
            yield _record(f"s{stream}", orders.row(key))


def _streams_interleaved(rows: int) -> Messages:
    for stream in range(MANY):
        yield _schema(f"s{stream}", orders.SCHEMA)
    for key in range(rows):
        yield _record(f"s{key % MANY}", orders.row(key))


def _large_values(rows: int) -> Messages:
    chance = random.Random(0)
    yield _schema("large", orders.SCHEMA)
    for key in range(max(1, rows * ORDER_BYTES // VALUE_BYTES)):
        yield _record("large", orders.row(key) | {"note": chance.randbytes(VALUE_BYTES // 2).hex()})


SHAPES: dict[str, Callable[[int], Messages]] = {
    f"{MANY} columns": _wide,
    f"{MANY} streams, one after another": _streams_in_turn,
    f"{MANY} streams, interleaved": _streams_interleaved,
    "Values of 1 MB": _large_values,
}


def _file_of(shape: Callable[[int], Messages], rows: int) -> Path:
    def write(path: Path) -> None:
        encode = json.JSONEncoder(separators=(",", ":")).encode
        with path.open("w") as file:
            file.writelines(encode(message) + "\n" for message in shape(rows))

    return input_file(f"{shape.__name__.strip('_')}-{rows}.singer", write)


def measure(rows: int, rounds: int) -> None:
    lake = WORK / "lake"
    sources = {"Orders": singer_file(rows)} | {name: _file_of(shape, rows) for name, shape in SHAPES.items()}
    contenders = [
        Contender(name, [LAKELOAD, "load", source, "--dest", lake, "--json"], lake) for name, source in sources.items()
    ]
    confined = [Contender(each.name, [*each.command, "--memory", LESS_MEMORY], lake) for each in contenders]
    race(contenders, rounds)
    race(confined, 1)
    columns = f"MB | Seconds (median) | MB a second | ms more a table | Peak MiB | With `--memory {LESS_MEMORY}`"
    print(f"\nShapes of a Singer file\n\n| | {columns} |\n|---|--:|--:|--:|--:|--:|--:|")
    for each, with_less, source in zip(contenders, confined, sources.values(), strict=True):
        tables = json.loads(each.stdout)["tables"]
        with source.open() as lines:
            records = sum(line.startswith('{"type":"RECORD"') for line in lines)
        for run in (each, with_less):
            if sum(table["inserted"] for table in json.loads(run.stdout)["tables"]) != records:
                raise SystemExit(f"{each.name}: lakeload did not insert {records} rows")
        megabytes, seconds = source.stat().st_size / 1e6, each.median_seconds
        more = f"{1000 * (seconds - contenders[0].median_seconds) / len(tables):.1f}" if len(tables) > 1 else ""
        cells = f"{megabytes:.0f} | {seconds:.2f} | {megabytes / seconds:.0f} | {more} | {each.peak_mib:.0f}"
        print(f"| {each.name} | {cells} | {with_less.peak_mib:.0f} |", flush=True)
