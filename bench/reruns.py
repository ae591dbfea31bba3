"""A run that finds nothing to do, in a table that has had many loads."""

import json
import shutil
import subprocess
import time
from pathlib import Path

from bench.measure import Contender, print_table, race
from bench.workspace import LAKELOAD, WORK

RERUNS = WORK / "reruns"


def _load(source: Path, lake: Path, *flags: str) -> list[str | Path]:
    return [LAKELOAD, "load", source, "--dest", lake, "--table", "events", "--json", *flags]


def _after(loads: int) -> list[Contender]:
    series, lake = RERUNS / f"in-{loads}", RERUNS / f"lake-{loads}"
    folders = [series / f"load_id={number:06}" for number in range(loads)]
    for number, folder in enumerate(folders):
        folder.mkdir(parents=True)
        (folder / "events.csv").write_text(f"id,kind\n{number},visit\n")
    start = time.perf_counter()
    subprocess.run(_load(series, lake), check=True, capture_output=True)
    print(f"\n{loads:,} loads of one row took {1000 * (time.perf_counter() - start) / loads:.1f} ms each")
    sources = {"the last load": folders[-1], "the first load": folders[0], "the folder of them all": series}
    return [
        Contender(f"After load {loads:,}: {name}", _load(source, lake), RERUNS / "nothing")
        for name, source in sources.items()
    ]


def measure(loads: int, rounds: int) -> None:
    shutil.rmtree(RERUNS, ignore_errors=True)
    contenders = [*_after(1)[:1], *_after(loads)]
    race(contenders, rounds)
    for each in contenders:
        if {table["status"] for line in each.stdout.splitlines() for table in json.loads(line)["tables"]} != {
            "skipped"
        }:
            raise SystemExit(f"{each.name} was not skipped")
    print_table("A rerun with nothing to do", contenders)
    shutil.rmtree(RERUNS)
