"""--follow, for pipelines and for a database."""

import select
import signal
import socket
import socketserver
from dataclasses import replace

import pytest

from harness.following import following, following_pipeline
from harness.pipelines import numbered, reports, sqlite_script, statuses
from harness.postgres import postgres_server
from harness.servers import HOST, reserved_port, serving

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'lakeload'"


@pytest.fixture
def follow(lake, database, write):
    def begin(text, source=database):
        path = write("p.yml", "source: ${DB}\ncommit_seconds: 1\n" + text)
        return following_pipeline(lake, path, env={"DB": source.url})

    return begin


def forwarding(port, to_port):
    """Makes the test's own server answer at a port where nothing did."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((HOST, to_port)) as server:
                other = {server: self.request, self.request: server}
                while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)

    class Listener(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True

    return serving(Listener((HOST, port), Relay))


def wait_for_ids(follower, lake, ids, *tables):
    def has_them(table):
        return statuses(follower.so_far()).get(f"default.{table}") == "loaded" and lake.rows(table, "id") == [
            (n,) for n in ids
        ]

    follower.wait_until(lambda: all(map(has_them, tables)), f"{tables} had {ids}")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_load_polls_a_database_until_a_signal_comes(lake, write, how):
    path = sqlite_script(write("s.db", ""), "PRAGMA journal_mode = WAL;" + numbered("a"))
    with following(lake, f"sqlite:{path}", "--source-table", "a", "--commit-seconds", "1") as follower:
        wait_for_ids(follower, lake, [1], "a")
        sqlite_script(path, "INSERT INTO a VALUES (2, 'two')")
        wait_for_ids(follower, lake, [1, 2], "a")
        assert len(follower.stop(how).loads) == 2


def test_a_signal_does_not_wait_for_the_next_poll(lake, write):
    path = sqlite_script(write("s.db", ""), numbered("a"))
    with following(lake, f"sqlite:{path}", "--source-table", "a", "--commit-seconds", "86400") as follower:
        wait_for_ids(follower, lake, [1], "a")
        follower.stop()


def test_polls_that_find_nothing_print_nothing(lake, database, write, follow):
    database.sql(numbered("a"))
    write("drop/1.csv", "id\n1\n")
    text = """tables:
  - a
  - {source_table: a, table: diffed, capture: diff}
  - {source_table: a, table: marked, cursor: id}
  - {source: drop}
"""
    tables = ("a", "diffed", "marked", "drop")
    sessions = "SELECT sessions FROM pg_stat_database WHERE datname = %s"
    with follow(text) as follower, database.new_database().connect() as outside:
        wait_for_ids(follower, lake, [1], *tables)
        before, versions = follower.so_far(), [lake.version(table) for table in tables]
        (first,) = outside.execute(sessions, [database.name]).fetchone()
        follower.wait_until(lambda: outside.execute(sessions, [database.name]).fetchone()[0] > first + 15, "polls")
        assert (follower.so_far(), [lake.version(table) for table in tables]) == (before, versions)

        database.sql("INSERT INTO a VALUES (2, 'two')")
        write("2.csv", "id\n2\n").rename(write("drop/.2.csv", "").with_name("2.csv"))
        wait_for_ids(follower, lake, [1, 2], *tables)
        follower.stop()


def test_a_poll_whose_connection_is_cut_is_tried_again(lake, database, follow):
    database.sql(numbered("a", "b"))
    with follow("tables: [a, b]\n") as follower:
        wait_for_ids(follower, lake, [1], "a", "b")
        with database.connect() as holder, holder.transaction():
            holder.execute("LOCK TABLE a; INSERT INTO a VALUES (2, 'two')")
            cut = f"SELECT pg_terminate_backend(pid) {OTHERS} AND wait_event_type = 'Lock'"
            for wait in ("1", "2"):
                follower.wait_until(lambda: database.sql(cut), "a poll waited for the lock")
                follower.wait_until(lambda: f"(next try in {wait} s)" in follower.so_far().stderr, "it backed off")  # noqa: B023
            database.sql("INSERT INTO b VALUES (2, 'two')")
            wait_for_ids(follower, lake, [1, 2], "b")
        wait_for_ids(follower, lake, [1, 2], "a")
        assert "warning: default.a: " in follower.stop().stderr


def test_a_log_is_followed_beside_polled_tables_and_across_a_cut_connection(lake, database, follow):
    database.sql(numbered("a", "b"))
    text = """parallel: 1
tables:
  - {source_table: a, capture: log}
  - {source_table: a, capture: log, table: events, mode: append}
  - b
"""
    with follow(text) as follower:
        wait_for_ids(follower, lake, [1], "a", "events", "b")
        database.sql("INSERT INTO a VALUES (2, 'two'); INSERT INTO b VALUES (2, 'two')")
        wait_for_ids(follower, lake, [1, 2], "a", "events", "b")
        assert database.sql(f"SELECT pg_terminate_backend(pid) {OTHERS} AND backend_type = 'walsender'") == [(True,)]
        database.sql("INSERT INTO a VALUES (3, 'three')")
        follower.wait_until(lambda: "next try" in follower.so_far().stderr, "the cut was noticed")
        wait_for_ids(follower, lake, [1, 2, 3], "a", "events")
        follower.stop()


def test_a_log_and_a_poll_go_on_after_the_server_is_restarted_and_after_it_crashes(lake, follow):
    text = """defaults: {capture: log}
tables:
  - a
  - {source_table: a, table: events, mode: append}
  - {source_table: a, table: polled, capture: diff}
"""
    with postgres_server() as (database, server):
        database.sql(numbered("a"))
        with follow(text, database) as follower:
            wait_for_ids(follower, lake, [1], "a", "events", "polled")
            for last, how in ((2, signal.SIGINT), (4, signal.SIGQUIT)):
                tries = follower.so_far().stderr.count("default.events: PostgreSQL")
                database.sql(f"INSERT INTO a VALUES ({last}, 'before')")
                server.stop(how)
                follower.wait_until(
                    lambda: follower.so_far().stderr.count("default.events: PostgreSQL") > tries + 1,  # noqa: B023
                    "it found the server down",
                )
                server.start()
                database.sql(f"INSERT INTO a VALUES ({last + 1}, 'after')")
                wait_for_ids(follower, lake, range(1, last + 2), "a", "events", "polled")
            assert "error:" not in follower.stop().stderr


def test_a_server_with_no_room_for_a_connection_is_waited_for(lake, database, follow):
    user = replace(database, user=f"u{database.name}")
    database.sql(numbered("a") + f"CREATE ROLE {user.user} LOGIN PASSWORD '{user.password}' CONNECTION LIMIT 0")
    database.sql(f"GRANT SELECT ON a TO {user.user}")
    with follow("tables: [a]\n", user) as follower:
        follower.wait_until(lambda: "too many connections" in follower.so_far().stderr, "it was turned away")
        database.sql(f"ALTER ROLE {user.user} CONNECTION LIMIT -1")
        wait_for_ids(follower, lake, [1], "a")
        follower.stop()


def test_a_log_is_followed_past_a_table_that_cannot_join_it(lake, database, follow):
    database.sql(numbered("a") + "CREATE TABLE keyless (v text)")
    with follow('tables: [{source_table: "*", capture: log}]\n') as follower:
        wait_for_ids(follower, lake, [1], "a")
        database.sql("INSERT INTO a VALUES (2, 'two')")
        wait_for_ids(follower, lake, [1, 2], "a")
        assert follower.stop(code=2).stderr.endswith("error: not up to date: default.keyless\n")


def test_a_database_that_is_away_at_the_start_is_waited_for_while_the_rest_go_on(lake, database, write, follow):
    database.sql(numbered("a"))
    write("f.csv", "id\n1\n")
    with reserved_port() as port, follow("tables: [a, {source: f.csv}]\n", replace(database, port=port)) as follower:
        wait_for_ids(follower, lake, [1], "f")
        assert statuses(follower.so_far())["default.a"] == "failed"
        with forwarding(port, database.port):
            wait_for_ids(follower, lake, [1], "a")
            follower.stop()


def test_a_signal_that_comes_while_a_database_is_away_asks_for_another_run(database, follow):
    with reserved_port() as port, follow("tables: [a]\n", replace(database, port=port)) as follower:
        follower.wait_until(lambda: "next try" in follower.so_far().stderr, "it backed off")
        assert "not up to date: default.a" in follower.stop(code=75).stderr


def test_a_table_that_fails_for_good_is_reported_while_the_rest_go_on(lake, database, follow):
    database.sql(numbered("a", "b"))
    with follow("tables: [a, b]\n") as follower:
        wait_for_ids(follower, lake, [1], "a", "b")
        database.sql("ALTER TABLE a ADD COLUMN drift int")
        follower.wait_until(lambda: statuses(follower.so_far())["default.a"] == "failed", "the drift was found")
        database.sql("INSERT INTO b VALUES (2, 'two')")
        wait_for_ids(follower, lake, [1, 2], "b")
        run = follower.stop(code=1)
    assert "drift" in reports(run)["default.a"]["error"]
    assert sum(load["error"] is not None for load in run.loads) == 1
    assert run.stderr.endswith("error: not up to date: default.a\n")


def test_it_ends_when_no_table_is_left(follow):
    with follow("tables: [gone]\n") as follower:
        assert statuses(follower.end(code=2)) == {"default.gone": "failed"}


@pytest.mark.parametrize(
    "flags", [["--load-id", "x"], ["--full-refresh"], ["--dry-run"], ["--mode", "overwrite"], ["--uninstall"]]
)
def test_what_needs_an_end_is_refused(lake, write, flags):
    flags = [*flags, "--follow", "--capture", "trigger"]
    pipeline = write("p.yml", "source: sqlite:s.db\ntables: [a]\n")
    assert "--follow never ends" in lake.run("run", pipeline, *flags, code=2).stderr
    assert "--follow never ends" in lake.load("sqlite:s.db", "--source-table", "a", *flags, code=2).stderr
