"""Few changes merged into a large table."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from bench.measure import Contender, print_table, race
from bench.workspace import LAKELOAD, WORK, parquet_orders, run_apart

TABLE = "default/orders"
MERGES = WORK / "merges"
PEER_ROUNDS = 3
RECENT_KEYS = 1000
VECTORS = "--deletion-vectors"


def _load(source: Path, lake: Path, *flags: str) -> list[str | Path]:
    return [LAKELOAD, "load", source, "--dest", lake, "--table", "orders", "--key", "order_id", "--json", *flags]


def _first_load(key: str, rows: int, *flags: str) -> Path:
    lake = MERGES / "-".join(["before", key, str(rows), *flags])
    if not lake.exists():
        subprocess.run(_load(parquet_orders(key, rows), lake, *flags), check=True, capture_output=True)
    return lake


def _ours(name: str, changes: Path, before: Path) -> Contender:
    lake = MERGES / before.name.replace("before", "after")
    return Contender(name, _load(changes, lake), lake, start_from=before)


def _deltalake(label: str, changes: Path, before: Path) -> Contender:
    lake = MERGES / before.name.replace("before", "deltalake")
    command = [sys.executable, "-m", "bench.merge_peers", "deltalake", str(lake / TABLE), str(changes)]
    return Contender(f"deltalake {version('deltalake')}{label}", command, lake, start_from=before, times_itself=True)


def _check(key: str, rows: int, changes: Path, count: int, contenders: list[Contender]) -> None:
    for each in contenders:
        if not each.times_itself and json.loads(each.stdout)["tables"][0]["updated"] != count:
            raise SystemExit(f"{each.name} did not update {count} rows: {each.stdout}")
    results = [each.output / TABLE if each.start_from else each.output for each in contenders]
    run_apart("bench.merged_rows", parquet_orders(key, rows), changes, *results)


def _scattered(key: str, rows: int, rounds: int) -> None:
    count = rows // 100
    changes, plain = parquet_orders(key, rows, "scattered", count), _first_load(key, rows)
    ordered = _first_load(key, rows, VECTORS, "--order-by", "source_updated_at")
    ours = [
        _ours("lakeload, deletion vectors", changes, _first_load(key, rows, VECTORS)),
        _ours("lakeload, deletion vectors, `--order-by`", changes, ordered),
        _ours("lakeload, rewriting", changes, plain),
    ]
    files = MERGES / "duckdb"
    rewrite = [sys.executable, "-m", "bench.merge_peers", "duckdb", str(plain / TABLE), str(changes), str(files)]
    duckdb = Contender(f"DuckDB {version('duckdb')}, rewriting", rewrite, files, times_itself=True)
    contenders = [*ours, duckdb, _deltalake("", changes, plain)]
    race(contenders, min(rounds, PEER_ROUNDS))
    race(ours[:2], rounds - PEER_ROUNDS)
    _check(key, rows, changes, count, contenders)
    print_table(f"{count:,} scattered updates into {rows:,} orders with {key} keys", contenders)


def _recent(sizes: list[int], rounds: int) -> None:
    by_size = {}
    for rows in sizes:
        changes, plain = parquet_orders("integer", rows, "recent", RECENT_KEYS), _first_load("integer", rows)
        marked = _first_load("integer", rows, VECTORS)
        by_size[rows, changes] = [
            _ours(f"lakeload, deletion vectors, into {rows:,}", changes, marked),
            _ours(f"lakeload, rewriting, into {rows:,}", changes, plain),
            _deltalake(f", into {rows:,}", changes, plain),
        ]
    contenders = [each for alike in zip(*by_size.values(), strict=True) for each in alike]
    race(contenders, rounds)
    for (rows, changes), some in by_size.items():
        _check("integer", rows, changes, RECENT_KEYS, some)
    print_table(f"{RECENT_KEYS:,} updates of recent orders", contenders)


def measure(rows: int, rounds: int, quick: bool) -> None:
    large = rows if quick else 10 * rows
    shutil.rmtree(MERGES, ignore_errors=True)
    _scattered("integer", large, rounds)
    _recent([large // 10, large], rounds)
    _scattered("string", large, rounds)
    shutil.rmtree(MERGES)
