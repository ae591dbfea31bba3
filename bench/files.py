"""CSV, JSON Lines and Parquet files into a new Delta table."""

import sys
from importlib.metadata import version
from pathlib import Path

from bench import orders
from bench.measure import Contender, print_table, race
from bench.streams import singer_file
from bench.workspace import LAKELOAD, WORK, input_file, parquet_orders, run_apart

FORMATS = {"csv": "CSV", "jsonl": "JSON Lines", "parquet": "Parquet"}
FILES = WORK / "files"
TABLE = "shop/orders"
SLOW_ROUNDS = 3
TYPES = [
    f"--types={name}={kind.lower().replace('varchar', 'string').replace('timestamptz', 'timestamp')}"
    for name, kind in orders.SQL_TYPES.items()
]
TENFOLD_TABLE = (
    "\nTen times the orders, upserted into a new table\n\n"
    "| | Seconds (median) | Peak MiB | Tenfold: seconds (median) | Peak MiB | Times as long |\n"
    "|---|--:|--:|--:|--:|--:|"
)


def _orders(kind: str, rows: int) -> Path:
    parquet = parquet_orders("integer", rows)
    if kind == "parquet":
        return parquet
    return input_file(f"orders-{rows}.{kind}", lambda path: run_apart("bench.order_text", parquet, kind, path))


def _ours(name: str, source: Path, folder: str, *flags: str) -> Contender:
    lake = FILES / folder
    return Contender(name, [LAKELOAD, "load", source, "--dest", lake, "--table", "shop.orders", *flags], lake)


def _peer(library: str, name: str, source: Path) -> Contender:
    lake = FILES / library
    command = [sys.executable, "-m", "bench.file_peers", library, str(source), str(lake)]
    return Contender(name, command, lake, times_itself=True)


def against_peers(rows: int, rounds: int, with_dlt: bool) -> None:
    writer = f"deltalake {version('deltalake')}"
    for kind, label in FORMATS.items():
        source = _orders(kind, rows)
        contenders = [
            _ours("lakeload", source, "append", *([] if kind == "parquet" else TYPES)),
            _ours("lakeload, with a key, and no types given", source, "upsert", "--key", "order_id"),
            _peer("duckdb", f"DuckDB {version('duckdb')} with {writer}", source),
            _peer("polars", f"Polars {version('polars')} with {writer}", source),
        ]
        if with_dlt:
            contenders.append(_peer("dlt", f"dlt {version('dlt')}", source))
        race(contenders, 1)
        # Those that are far behind need no more rounds to show it.
        race([each for each in contenders if each.seconds[0] < 4 * contenders[0].seconds[0]], rounds - 1)
        run_apart("bench.loaded_rows", _orders("parquet", rows), *(each.output / TABLE for each in contenders))
        print_table(f"{rows:,} orders from {label}", contenders)


def tenfold(rows: int, rounds: int) -> None:
    print(TENFOLD_TABLE)
    for kind, label in {"singer": "Singer", **FORMATS}.items():
        pair = [
            _ours(label, singer_file(size) if kind == "singer" else _orders(kind, size), str(size), "--key", "order_id")
            for size in (rows, 10 * rows)
        ]
        race([pair[0], *pair], min(rounds, SLOW_ROUNDS))
        run_apart("bench.loaded_rows", _orders("parquet", 10 * rows), pair[1].output / TABLE)
        cells = " | ".join(f"{each.median_seconds:.2f} | {each.peak_mib:.0f}" for each in pair)
        print(f"| {label} | {cells} | {pair[1].median_seconds / pair[0].median_seconds:.1f} |", flush=True)
