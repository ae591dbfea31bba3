"""Measures lakeload beside its peers, in one run on this machine."""

import argparse
import os

from bench import files, merges, reruns, shapes, streams

DATABASE_CASES = ("full", "log", "diff")
WORKLOADS = ("singer", "target", "debezium", "files", "shapes", "scale", "rerun", "merge", *DATABASE_CASES)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--only", choices=WORKLOADS, action="append", help="run this workload; may be repeated")
    parser.add_argument("--rows", type=int, default=1_000_000, help="size of the main case (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each contender (default: %(default)s)")
    parser.add_argument("--quick", action="store_true", help="leave out the Singer SDK, dlt and tenfold sizes")
    arguments = parser.parse_args()
    rows, rounds, quick = arguments.rows, arguments.rounds, arguments.quick
    chosen = arguments.only or [name for name in WORKLOADS if not (quick and name == "scale")]

    print(f"{len(os.sched_getaffinity(0))} cores")
    if "singer" in chosen:
        streams.singer_load(rows, rounds)
    if "target" in chosen:
        for case in streams.TARGET_CASES:
            streams.singer_target(case, rows, rounds, with_sdk=not quick)
    if "debezium" in chosen:
        streams.debezium_load(rows, rounds)
    if "files" in chosen:
        files.against_peers(rows, rounds, with_dlt=not quick)
    if "shapes" in chosen:
        shapes.measure(rows, rounds)
    if "scale" in chosen:
        files.tenfold(rows, rounds)
    if "rerun" in chosen:
        reruns.measure(rows // 100, rounds)
    if "merge" in chosen:
        merges.measure(rows, rounds, quick)
    if cases := [case for case in DATABASE_CASES if case in chosen]:
        from bench import captures  # Its imports would add to the peak memory of the contenders above.

        captures.measure(cases, rows, rounds, quick)


main()
