"""Captures from a PostgreSQL server on this machine."""

import json
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from bench import order_table
from bench.measure import Contender, print_table, race
from bench.workspace import LAKELOAD, WORK
from harness.postgres import Database, running_postgres

TABLE = "default/orders"
DLT_ROUNDS = 3


def _lakeload(name: str, database: Database, lake: Path, *options: str, start_from: Path | None = None) -> Contender:
    command = [str(LAKELOAD), "load", database.url, "--source-table", "orders", "--dest", str(lake), "--json", *options]
    return Contender(name, command, lake, start_from)


def _expect(contender: Contender, **counts: int) -> None:
    """The counts are those of all the loads of its last run."""
    reports = [table for line in contender.stdout.splitlines() for table in json.loads(line)["tables"]]
    if any(sum(report[name] for report in reports) != count for name, count in counts.items()):
        raise SystemExit(f"{contender.name} did not report {counts}: {contender.stdout}")


def full_load(database: Database, rows: int, rounds: int, with_dlt: bool) -> None:
    order_table.create(database, rows)
    ours = _lakeload("lakeload", database, WORK / "lake")
    copy = [*order_table.psql(database, "COPY orders TO STDOUT (FORMAT binary)"), "--output", os.devnull]
    contenders = [ours, Contender("psql, binary COPY to /dev/null", copy, WORK / "psql")]
    peers = []
    for backend in ("connectorx", "pyarrow") if with_dlt else ():
        folder = WORK / f"dlt-{backend}"
        command = [sys.executable, "-m", "bench.dlt_peer", backend, database.url, str(folder)]
        peers.append(Contender(f"dlt {version('dlt')}, {backend}", command, folder, times_itself=True))
    race([*contenders, *peers], min(rounds, DLT_ROUNDS))
    race(contenders, rounds - len(ours.seconds))
    _expect(ours, inserted=rows)
    order_table.check_copies(database, ours.output / TABLE, *(peer.output / "shop/orders" for peer in peers))
    print_table(f"{rows:,} orders from PostgreSQL: a full load, committed durably", [*contenders, *peers])


def log_catch_up(database: Database, rows: int, rounds: int) -> None:
    def rewind_slot() -> None:
        database.sql("SELECT pg_drop_replication_slot('orders')")
        database.sql("SELECT pg_copy_logical_replication_slot('start', 'orders')")

    order_table.create(database, rows)
    options = "--capture", "log", "--slot", "orders", "--publication", "orders"
    first = _lakeload("lakeload's first snapshot", database, WORK / "first-lake", *options)
    first.run()
    database.sql("SELECT pg_copy_logical_replication_slot('orders', 'start')")
    transactions = order_table.change(database, rows, changes=rows)
    changes = transactions * order_table.CHANGES_PER_TRANSACTION
    [(end,)] = database.sql("SELECT pg_current_wal_lsn()::text")

    ours = _lakeload("lakeload", database, WORK / "lake", *options, start_from=first.output)
    folder = WORK / "pg_recvlogical"
    receive = [str(order_table.client("pg_recvlogical")), "--dbname", database.url, "--slot", "orders", "--start"]
    receive += ["-o", "proto_version=1", "-o", "publication_names=orders", "--endpos", end, "--no-loop"]
    peer = Contender("pg_recvlogical, to a file", [*receive, "--file", folder / "changes"], folder)
    ours.prepare = peer.prepare = rewind_slot
    race([ours, peer], rounds)
    _expect(ours, read=changes)
    [(sent,)] = database.sql("SELECT total_txns FROM pg_stat_replication_slots WHERE slot_name = 'orders'")
    if sent < transactions:
        raise SystemExit(f"pg_recvlogical got {sent} of {transactions} transactions")
    order_table.check_copies(database, ours.output / TABLE)
    database.drop_slots()
    database.sql("DROP PUBLICATION orders")
    print_table(f"{changes:,} logged changes to {rows:,} orders: catching up, committed durably", [ours, peer])


def diff_memory(database: Database, rows: int, copies: int) -> None:
    order_table.create(database, rows, copies)
    total = rows * copies
    first = _lakeload("lakeload, the first run", database, WORK / "first-lake", "--capture", "diff")
    first.run()
    _expect(first, inserted=total)
    transactions = order_table.change(database, total, changes=total // 100)
    changes = transactions * order_table.CHANGES_PER_TRANSACTION
    name = f"lakeload, after {changes:,} changes"
    second = _lakeload(name, database, WORK / "lake", "--capture", "diff", start_from=first.output)
    second.run()
    _expect(second, inserted=2 * transactions, updated=7 * transactions, deleted=transactions)
    order_table.check_copies(database, second.output / TABLE)
    print_table(f"{total:,} orders from PostgreSQL: --capture diff, committed durably", [first, second])


def measure(cases: Sequence[str], rows: int, rounds: int, is_quick: bool) -> None:
    with running_postgres() as database:
        print(f"\nPostgreSQL {database.sql('SHOW server_version')[0][0]}")
        if "full" in cases:
            full_load(database, rows, rounds, with_dlt=not is_quick)
        if "log" in cases:
            log_catch_up(database, rows, rounds)
        if "diff" in cases:
            diff_memory(database, rows, copies=1 if is_quick else 10)
