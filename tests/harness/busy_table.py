"""One table, in any of the databases, that clients keep changing while its capture is killed and run again."""

import hashlib
import itertools
import random
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import psycopg

from harness import program
from harness.kafka_events import live_rows
from harness.steps import COMMIT, FINISH, SEAL
from warehouse.client import wait_until

COLUMNS = ("id", "revision", "note")
KEYS = 60
# Each is part of a transaction. A write that leaves `note` alone leaves it out of PostgreSQL's log.
UPDATE = ["UPDATE stock SET revision = {revision}, updated_at = {now} WHERE id = {a}"]
INSERT = ["INSERT INTO stock VALUES ({b}, {revision}, '{note}', {now})"]
MOVE = ["UPDATE stock SET id = {b}, revision = {revision}, updated_at = {now} WHERE id = {a}"]
DELETE = ["DELETE FROM stock WHERE id = {a}"]
MAKE_ROOM = ["DELETE FROM stock WHERE id = {b}"]
REWRITE = ["UPDATE stock SET revision = {revision}, note = '{note}', updated_at = {now} WHERE id = {a}"]
WRITES = [UPDATE, REWRITE, MAKE_ROOM + INSERT, MAKE_ROOM + INSERT, MAKE_ROOM + MOVE, DELETE]
KILLS = [f"kill_before:1:{SEAL}", f"kill_after:1:{SEAL}", f"kill_after:1:{COMMIT}", f"kill_after:1:{FINISH}"]
# Each long transaction has keys of its own, so no later write can hide that it was missed.
LONG_KEYS = range(1000, 1000 + 20 * len(KILLS), 10)


class BusyTable:
    """The table `stock`. A subclass says how its database spells things."""

    url: str
    now: str
    time_type: str
    clashes: tuple  # What ends a transaction that meets another.
    begin = "BEGIN"
    has_one_writer = False
    overlap_seconds = 0
    sees_open_transactions = True

    def __init__(self):
        self.commits = 0
        self._revisions = itertools.count(1)
        self.sql(
            f"CREATE TABLE stock (id integer PRIMARY KEY, revision bigint, note text, updated_at {self.time_type})"
        )
        self.prepare()
        with closing(self.connect()) as connection:
            for key in [*range(1, KEYS, 2), *(first + step for first in LONG_KEYS for step in range(3))]:
                self._write(connection.cursor(), INSERT, b=key)

    def connect(self):
        raise NotImplementedError

    def prepare(self):
        """Runs while the table is empty."""

    def sql(self, statement):
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else None

    def rows(self):
        return sorted(self.sql(f"SELECT {', '.join(COLUMNS)} FROM stock"))

    def arguments(self, capture):
        """Those of `load` and `reconcile`."""
        own = {"cursor": ["--cursor", "updated_at", "--overlap", f"{self.overlap_seconds}s"], "trigger": ["--install"]}
        return [self.url, "--source-table", "stock", "--capture", capture, *own.get(capture, [])]

    def _write(self, cursor, statements, a=0, b=0):
        revision = next(self._revisions)
        note = hashlib.md5(str(revision).encode()).hexdigest() * 80
        for statement in statements:
            cursor.execute(statement.format(a=a, b=b, revision=revision, note=note, now=self.now))

    @contextmanager
    def writing(self, seed, clients=2):
        """The clients make short transactions while the block runs, and roll a fifth of them back."""
        done = threading.Event()
        with ThreadPoolExecutor(clients) as pool:
            self._clients = [pool.submit(self._work, random.Random(f"{seed}-{n}"), done) for n in range(clients)]
            try:
                yield
            finally:
                done.set()
        for client in self._clients:
            client.result()

    def _work(self, chance, done):
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            while not done.wait(chance.random() / 100):
                try:
                    cursor.execute(self.begin)
                    for statements in chance.choices(WRITES, k=chance.randint(1, 3)):
                        self._write(cursor, statements, *chance.sample(range(1, KEYS + 1), 2))
                        # Transactions overlap, so they commit in another order than that of their changes.
                        done.wait(0 if self.has_one_writer else chance.random() / 200)
                except self.clashes:
                    connection.rollback()
                    continue
                if chance.random() < 0.2:
                    connection.rollback()
                else:
                    connection.commit()
                    self.commits += 1

    def wait_for_commits(self, count=10):
        wanted = self.commits + count

        def have_come():
            for client in self._clients:
                assert not client.done(), client.result()
            return self.commits >= wanted

        wait_until(have_come, "the clients to commit", 120)

    @contextmanager
    def long_transaction(self, first, commits):
        """Changes the keys from `first` on in every way, and stays open while the block runs. Adds `first + 4`."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(self.begin)
            self._write(cursor, UPDATE, a=first)
            self._write(cursor, DELETE, a=first + 1)
            self._write(cursor, MOVE, a=first + 2, b=first + 3)
            self._write(cursor, INSERT, b=first + 4)
            yield
            connection.commit() if commits else connection.rollback()


class PostgresTable(BusyTable):
    now = "now()"  # When the transaction began.
    time_type = "timestamptz"
    clashes = (psycopg.errors.UniqueViolation, psycopg.errors.DeadlockDetected)

    def __init__(self, database):
        self.database, self.url = database, database.url
        super().__init__()

    def connect(self):
        connection = self.database.connect()
        connection.execute("SET deadlock_timeout = '20ms'")
        return connection

    def prepare(self):
        self.sql("ALTER TABLE stock ALTER note SET STORAGE EXTERNAL")


class SqliteTable(BusyTable):
    now = "strftime('%Y-%m-%d %H:%M:%f', 'now')"
    time_type = "timestamp"
    clashes = ()
    begin = "BEGIN IMMEDIATE"
    has_one_writer = True

    def __init__(self, path):
        self.path, self.url = path, f"sqlite:{path}"
        super().__init__()

    def connect(self):
        connection = sqlite3.connect(self.path, timeout=300, isolation_level=None)
        connection.execute("PRAGMA synchronous = OFF")
        return connection

    def prepare(self):
        self.sql("PRAGMA journal_mode = WAL")


def live_stock(lake):
    return live_rows(lake, "stock", COLUMNS)


def run_to_its_end(run, code=0):
    """A server takes a moment to let go of what a killed run held, and until then a run exits 75."""

    def attempt():
        result = run()
        assert result.code in (code, 75), f"exit code {result.code}, not {code}:\n{result.stderr}"
        return result if result.code == code else None

    return wait_until(attempt, "a run that is not told to retry", 120)


def kill_at_random(lake, arguments, chance):
    """Kills a run some time after it has opened its table. One that ends first is tried again, with less time."""
    for longest_seconds in (0.2 / 2**attempt for attempt in range(40)):
        with lake.start_load(*arguments) as process:
            has_begun = any(b"default.stock in " in line for line in process.stderr)
            time.sleep(chance.random() * longest_seconds)
            process.kill()
        assert process.returncode in (0, 75, program.KILLED)
        if has_begun and process.returncode == program.KILLED:
            return
    raise AssertionError("no kill landed within a run")


def capture_under_fire(table, lake, capture, seed):
    """Kills and reruns the capture amid short, long and rolled-back transactions. The table must end as its source."""
    chance = random.Random(seed)
    shapes = [[], ["--deletes", "hard"], ["--mode", "history"]]
    arguments = [*table.arguments(capture), *shapes[seed % len(shapes)]]
    print(f"seed {seed}: {arguments[1:]}")

    # Such a run writes to the source, so it cannot end while a transaction is open there.
    waits_for_writer = table.has_one_writer and capture == "trigger"

    def load(fault=None):
        run_to_its_end(lambda: lake.load(*arguments, fault=fault, code=None), program.KILLED if fault else 0)

    with table.writing(seed):
        table.wait_for_commits()
        load(KILLS[0])
        if capture == "log":
            load()  # Making a slot waits for every open transaction.
        for turn, kill in enumerate(chance.sample(KILLS, len(KILLS))):
            # Whether each commits, by its first key.
            long_ones = {LONG_KEYS[2 * turn]: True, LONG_KEYS[2 * turn + 1]: False}
            if table.has_one_writer:
                long_ones = {LONG_KEYS[2 * turn]: turn != 1}
            table.wait_for_commits()
            with ExitStack() as open_ones:
                for first, commits in long_ones.items():
                    open_ones.enter_context(table.long_transaction(first, commits))
                if capture == "cursor" and turn == 0 and table.sees_open_transactions:
                    time.sleep(table.overlap_seconds)  # The overlap alone is not to be enough.
                if waits_for_writer:
                    kill_at_random(lake, arguments, chance)
                    open_ones.close()
                if waits_for_writer or not table.has_one_writer:
                    table.wait_for_commits()
                load(kill)
                kill_at_random(lake, arguments, chance)
                load()
                keys = {row[0] for row in live_stock(lake)}
                are_unseen = all(first + 1 in keys and first + 4 not in keys for first in long_ones)
                assert are_unseen or waits_for_writer, "they span the runs"
            assert {first: bool(table.sql(f"SELECT 1 FROM stock WHERE id = {first + 4}")) for first in long_ones} == (
                long_ones
            )
    load()

    wanted = table.rows()
    if capture == "cursor":
        deleted = {row[0] for row in live_stock(lake)} - {row[0] for row in wanted}
        (found,) = lake.run("reconcile", *arguments, "--rows", "--fix", "--json").loads[0]["tables"]
        assert (found["missing"], found["different"], found["extra"]) == (0, 0, len(deleted))
        assert LONG_KEYS[0] + 1 in deleted
    assert live_stock(lake) == wanted
    lake.run("reconcile", *arguments, "--rows")
