"""Singer's messages and Debezium's events."""

import json
import sys
from importlib.metadata import version
from pathlib import Path

from bench import order_events, orders
from bench.measure import Contender, print_rates, print_table, race
from bench.workspace import LAKELOAD, WORK, input_file, run_apart

SDK = f"Singer SDK {version('singer-sdk')}, discarding"
SDK_PEER = [sys.executable, "-m", "bench.sdk_peer"]
# The SDK repeats the same work for each of its batches, so from a pipe it gets just one.
SDK_PIPE_ROWS = 100_000
SDK_PIPE_ROUNDS = 3
# bench/target_rows.py has the same in SQL.
TARGET_CASES = {
    "plain": ("with metadata", {}),
    "mapped": (
        "with metadata, a filter, a hashed column and flattening",
        {
            "stream_maps": {orders.STREAM: {"__filter__": "status != 'returned'", "email": "md5(email)"}},
            "flattening_enabled": True,
            "flattening_max_depth": 1,
        },
    ),
}


def singer_file(rows: int, with_times: bool = False) -> Path:
    def write(path: Path) -> None:
        with path.open("w") as file:
            file.writelines(orders.singer_lines(range(rows), with_times=with_times))

    return input_file(f"orders-{rows}{'-timed' if with_times else ''}.singer", write)


def singer_load(rows: int, rounds: int) -> None:
    source = singer_file(rows)
    lake, parquet = WORK / "lake", WORK / "duckdb/orders.parquet"
    ours = Contender("lakeload", [LAKELOAD, "load", source, "--dest", lake, "--json"], lake)
    peer = [sys.executable, "-m", "bench.duckdb_peer", str(source), str(parquet)]
    contenders = [ours, Contender(f"DuckDB {version('duckdb')}", peer, parquet.parent, times_itself=True)]
    race(contenders, rounds)
    if json.loads(ours.stdout)["tables"][0]["inserted"] != rows:
        raise SystemExit(f"lakeload did not insert every row: {ours.stdout}")
    run_apart("bench.same_rows", lake / "shop/orders", parquet, rows)
    print_table(f"{rows:,} orders from a Singer file: upsert, validated, committed durably", contenders)


def singer_target(case: str, rows: int, rounds: int, with_sdk: bool) -> None:
    described, settings = TARGET_CASES[case]
    source, lake, config = singer_file(rows, with_times=True), WORK / "lake", WORK / "target.json"
    config.write_text(json.dumps({"destination": str(lake), "add_record_metadata": True} | settings))
    ours = Contender("lakeload singer", [LAKELOAD, "singer", "--config", config], lake, piped=source)
    runs = [(ours, rows)]
    if with_sdk:
        sdk_rows = min(rows, SDK_PIPE_ROWS)
        sample = singer_file(sdk_rows, with_times=True)
        sdk = Contender(SDK, [*SDK_PEER, "--config", config], WORK / "sdk", times_itself=True, piped=sample)
        runs.append((sdk, sdk_rows))
        race([ours, sdk], min(rounds, SDK_PIPE_ROUNDS))
        kept = sum(case == "plain" or orders.row(key)["status"] != "returned" for key in range(sdk_rows))
        if int(sdk.stdout.split()[-2]) != kept:
            raise SystemExit(f"the SDK's sink did not get {kept} records: {sdk.stdout}")
    race([ours], rounds - len(ours.seconds))
    if json.loads(ours.stdout.splitlines()[-1]) != {"bookmarks": {orders.STREAM: {"rows": rows}}}:
        raise SystemExit(f"lakeload did not print the last state: {ours.stdout}")
    run_apart("bench.target_rows", case, lake / "shop/orders", source)
    print_rates(f"Orders from a pipe, {described}: upsert, validated, committed durably", runs)


def debezium_load(events: int, rounds: int) -> None:
    source = input_file(f"order-events-{events}.jsonl", lambda path: run_apart("bench.order_events", events, path))
    load = [str(LAKELOAD), "load", str(source), "--format", "debezium", "--key", "order_id", "--json"]
    load += ["--debezium-types", order_events.TYPES]
    hard, soft = WORK / "lake", WORK / "soft-lake"
    ours = [
        Contender("lakeload, hard deletes", [*load, "--dest", hard, "--deletes", "hard"], hard),
        Contender("lakeload, soft deletes", [*load, "--dest", soft], soft),
    ]
    contenders = [*ours]
    for decodes, which in (("every", "every event"), ("last", "each key's last")):
        parquet = WORK / f"duckdb-{decodes}/orders.parquet"
        peer = [sys.executable, "-m", "bench.duckdb_events_peer", decodes, str(source), str(parquet)]
        name = f"DuckDB {version('duckdb')}, decoding {which}"
        contenders.append(Contender(name, peer, parquet.parent, times_itself=True))
    race(contenders, rounds)
    live, deleted = order_events.row_counts(events)
    for each in ours:
        report = json.loads(each.stdout)["tables"][0]
        if (report["read"], report["inserted"], report["deleted"]) != (events, live, deleted):
            raise SystemExit(f"{each.name} did not apply every event: {each.stdout}")
        for other in contenders[len(ours) :]:
            run_apart("bench.same_rows", each.output / "default/orders", other.output / "orders.parquet", live)
    print_table(f"{events:,} Debezium events from a file: {live:,} live orders, committed durably", contenders)
