"""Measures lakeload beside its peers, in one run on this machine."""

import argparse
import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from bench import orders
from bench.measure import Contender, print_table, race

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build/bench"
LAKELOAD = ROOT / "build/release/lakeload"


def orders_file(rows: int) -> Path:
    path = WORK / f"orders-{rows}.singer"
    if not path.exists():
        print(f"writing {path.name}", file=sys.stderr)
        WORK.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        with draft.open("w") as file:
            file.writelines(orders.singer_lines(range(rows)))
        draft.rename(path)
    return path


def singer_load(rows: int, rounds: int, with_sdk: bool) -> None:
    source = orders_file(rows)
    lake, parquet = WORK / "lake", WORK / "duckdb/orders.parquet"
    ours = Contender("lakeload", [LAKELOAD, "load", source, "--dest", lake, "--json"], lake)
    peer = [sys.executable, "-m", "bench.duckdb_peer", str(source), str(parquet)]
    contenders = [ours, Contender(f"DuckDB {version('duckdb')}", peer, parquet.parent, times_itself=True)]
    race(contenders, rounds)
    if json.loads(ours.stdout)["tables"][0]["inserted"] != rows:
        raise SystemExit(f"lakeload did not insert every row: {ours.stdout}")
    subprocess.run([sys.executable, "-m", "bench.same_rows", lake / "shop/orders", parquet, str(rows)], check=True)
    if with_sdk:
        command = [sys.executable, "-m", "bench.sdk_peer", "--input", str(source)]
        contenders.append(Contender(f"Singer SDK {version('singer-sdk')}, discarding", command, WORK / "sdk"))
        contenders[-1].run()
    print_table(f"{rows:,} orders from a Singer file: upsert, validated, committed durably", contenders)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="size of the main case (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each contender (default: %(default)s)")
    parser.add_argument("--quick", action="store_true", help="leave out the Singer SDK and the tenfold case")
    arguments = parser.parse_args()

    print(f"{len(os.sched_getaffinity(0))} cores")
    singer_load(arguments.rows, arguments.rounds, with_sdk=not arguments.quick)
    if not arguments.quick:
        singer_load(10 * arguments.rows, 1, with_sdk=False)


main()
