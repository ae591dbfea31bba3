"""The slot of a log capture: when it is made, advanced, shared, found wanting and removed."""

import fcntl
import json
import os
import shutil

import pytest

from harness import program
from harness.destinations import Lake
from harness.following import following, ledger_reads
from harness.logged import (
    confirmed,
    end_of_log,
    from_log,
    live,
    make_t,
    publications,
    published,
    slots,
    wait_for_release,
)
from harness.postgres import running_postgres
from harness.program import KILLED
from harness.steps import COMMIT, SEAL, copy_of
from warehouse.client import wait_until


@pytest.fixture
def shop(database):
    make_t(database).sql("CREATE TABLE u (id int PRIMARY KEY, v text); INSERT INTO u VALUES (1, 'u')")
    return database


@pytest.fixture
def slot(database):
    """A name that no other test has, as slots are the server's."""
    return database.name


@pytest.mark.parametrize("fault", [f"kill_before:2:{SEAL}", f"kill_before:2:{COMMIT}", f"kill_after:1:{COMMIT}"])
def test_an_upsert_and_a_history_on_one_slot_survive_a_kill_between_their_commits(lake, shop, write, fault):
    tables = [{"source_table": "t", "table": "now"}, {"source_table": "t", "table": "past", "mode": "history"}]
    pipeline = write("pipeline.yml", json.dumps({"source": shop.url, "defaults": {"capture": "log"}, "tables": tables}))
    lake.run("run", pipeline)
    shop.sql("UPDATE t SET v = 'b'")
    shop.sql("DELETE FROM t WHERE id = 2")
    before = confirmed(shop)

    lake.run("run", pipeline, fault=fault, code=KILLED)

    assert confirmed(shop) == before
    shop.sql("UPDATE t SET v = 'c'")
    end = end_of_log(shop)
    lake.run("run", pipeline)
    assert live(lake, "now") == live(lake, "past") == [(1, "c")]
    assert lake.rows("past", "id", "v") == [(1, "a"), (1, "b"), (1, "c"), (2, "a"), (2, "b")]
    assert ledger_reads(lake, "now") == ledger_reads(lake, "past") == 6
    assert confirmed(shop) >= end


def test_a_table_that_is_added_later_gets_its_own_snapshot_and_joins_the_stream(lake, shop):
    lake.load(*from_log(shop))
    shop.sql("UPDATE t SET v = 'b'; UPDATE u SET v = 'before'")

    lake.load(*from_log(shop, table="t,u"))
    shop.sql("INSERT INTO u VALUES (2, 'after')")
    lake.load(*from_log(shop, table="t,u"))

    assert (live(lake), live(lake, "u")) == ([(1, "b"), (2, "b")], [(1, "before"), (2, "after")])
    assert (ledger_reads(lake, "t"), ledger_reads(lake, "u")) == (4, 2)
    assert len(slots(shop)) == 1


@pytest.mark.parametrize("is_dbas", [False, True])
def test_a_table_that_is_not_in_the_run_holds_the_slot_back(lake, shop, is_dbas):
    shop.sql("CREATE PUBLICATION theirs FOR TABLE t, u")
    lake.load(*from_log(shop, *(("--publication", "theirs") if is_dbas else ()), table="t,u"))
    shop.sql("UPDATE t SET v = 'b'; UPDATE u SET v = 'b'")
    end = end_of_log(shop)

    assert "default.u is not in this run, and holds the slot" in lake.load(*from_log(shop)).stderr

    assert confirmed(shop) < end
    assert lake.load(*from_log(shop, table="u")).counts == {"read": 1, "updated": 1}
    assert confirmed(shop) >= end


def test_runs_that_never_meet_can_share_a_named_slot(lake, shop, slot):
    loads = [from_log(shop, "--slot", slot, "--table", name) for name in ("one", "two")]
    for value in "bcd":
        for load in loads:
            shop.sql(f"UPDATE t SET v = v || '{value}'")
            lake.load(*load)
            assert live(lake, load[-1]) == shop.sql("SELECT * FROM t ORDER BY id")

    assert slots(shop) == publications(shop) == [slot]


def test_other_tables_and_other_destinations_get_slots_of_their_own(lake, shop, tmp_path):
    other = Lake(tmp_path / "other")
    lake.load(*from_log(shop))
    (first,) = slots(shop)

    assert "feeds default.t in" in other.load(*from_log(shop, "--slot", first), code=1).stderr

    other.load(*from_log(shop))
    lake.load(*from_log(shop, table="u"))
    assert len(slots(shop)) == 3
    shop.sql("DELETE FROM t; DELETE FROM u")
    assert "one stream follows one slot" in lake.load(*from_log(shop, "--follow", table="t,u"), code=2).stderr
    lake.load(*from_log(shop, table="t,u"))
    assert live(lake) == live(lake, "u") == []


def test_a_table_moves_to_another_slot_only_with_a_refresh_and_leaves_none_behind(lake, shop, slot):
    lake.load(*from_log(shop))

    assert "--full-refresh" in lake.load(*from_log(shop, "--slot", slot), code=1).stderr

    lake.load(*from_log(shop, "--slot", slot, "--full-refresh"))
    assert slots(shop) == publications(shop) == [slot]


def test_a_snapshot_that_is_killed_while_it_waits_leaves_no_slot_and_starts_again(lake, shop):
    with shop.connect() as slow, slow.transaction():
        slow.execute("INSERT INTO t VALUES (3, 'slow')")
        with lake.start_load(*from_log(shop)) as process:
            wait_until(lambda: slots(shop), "the snapshot's slot")
            process.kill()
        holders = "SELECT active_pid FROM pg_replication_slots WHERE database = current_database() AND temporary"
        (dead,) = shop.sql(holders)
        again = lake.start_load(*from_log(shop))
        wait_until(lambda: set(shop.sql(holders)) - {dead}, "the second run's slot")
        assert len(slots(shop)) == 1

    assert program.finish(again).counts == {"read": 3, "inserted": 3}
    wait_for_release(shop)
    assert len(slots(shop)) == len(publications(shop)) == 1


@pytest.mark.parametrize("step", [f"1:{SEAL}", f"2:{SEAL}"])
def test_a_snapshot_that_is_killed_as_it_commits_finds_its_slot_again(lake, shop, step):
    lake.load(*from_log(shop, table="t,u"), fault=f"kill_before:{step}", code=KILLED)
    shop.sql("DELETE FROM t WHERE id = 1; UPDATE u SET v = 'b'; CREATE TABLE w (id int PRIMARY KEY)")

    lake.load(*from_log(shop, table="t,u,w"))

    assert (live(lake), live(lake, "u")) == ([(2, "a")], [(1, "b")])
    wait_for_release(shop)
    assert len(slots(shop)) == len(publications(shop)) == 1


def test_a_snapshot_that_fails_leaves_nothing_in_the_server(lake, shop):
    lake.load(*from_log(shop), fault=f"fail_before:1:{SEAL}", code=1)

    wait_for_release(shop)
    assert slots(shop) == publications(shop) == []


def test_an_idle_slot_advances(lake, shop):
    lake.load(*from_log(shop))
    version = lake.version("t")
    shop.sql("UPDATE u SET v = 'b'")
    end = end_of_log(shop)
    lake.load(*from_log(shop))
    assert confirmed(shop) >= end

    with following(lake, *from_log(shop, "--commit-seconds", "1")) as follower:
        shop.sql("UPDATE u SET v = 'c'")
        end = end_of_log(shop)
        follower.wait_until(lambda: confirmed(shop) >= end, "the slot advanced")

    assert lake.load(*from_log(shop)).counts == {}
    assert lake.version("t") == version


def test_a_follower_commits_what_it_has_at_a_signal_and_keeps_other_runs_out(lake, shop):
    with following(lake, *from_log(shop, "--commit-rows", "2")) as follower:
        follower.wait_for_reads(2)
        shop.sql("UPDATE t SET v = 'b'")
        end = end_of_log(shop)
        follower.wait_until(lambda: confirmed(shop) >= end, "the slot advanced")
        assert "another run is using the slot" in lake.load(*from_log(shop), code=75).stderr
        follower.stop()

    assert live(lake) == [(1, "b"), (2, "b")]
    assert lake.load(*from_log(shop)).counts == {}


def test_a_follower_whose_connection_breaks_goes_on(lake, shop):
    with following(lake, *from_log(shop, "--commit-rows", "1")) as follower:
        follower.wait_for_reads(2)
        shop.sql("INSERT INTO t VALUES (3, 'c')")
        follower.wait_for_reads(3)
        shop.sql(
            "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = current_database()"
        )
        shop.sql("INSERT INTO t VALUES (4, 'd')")
        follower.wait_until(lambda: len(live(lake)) == 4, "the row landed")
        follower.stop()

    assert ledger_reads(lake, "t") == 4


def test_the_server_is_answered_while_the_load_is_held_up(lake, shop):
    lake.load(*from_log(shop))
    shop.sql(f"ALTER DATABASE {shop.name} SET wal_sender_timeout = '3s'")
    shop.sql("DELETE FROM t WHERE id = 1")
    shop.sql("INSERT INTO t SELECT n, repeat('x', 1000) FROM generate_series(3, 30002) n")
    outlived = f"SELECT 1 FROM pg_stat_activity JOIN pg_stat_replication r USING (pid) WHERE datname = '{shop.name}'"
    outlived += " AND reply_time > r.backend_start + '4s'"
    # The report of the first commit waits at a full pipe.
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))

    process = lake.start_load(*from_log(shop, "--commit-rows", "1", "--memory", "64MiB"), stdout=writing)
    os.close(writing)
    with open(reading, "rb") as reports:
        wait_until(lambda: shop.sql(outlived), "the stream to outlive its timeout")
        reports.read()

    program.finish(process)
    assert ledger_reads(lake, "t") == 30_003


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ("SELECT pg_drop_replication_slot('{0}')", "is gone"),
        ("SELECT pg_replication_slot_advance('{0}', pg_current_wal_lsn())", "there is a gap"),
        ("SELECT pg_drop_replication_slot('{0}'), pg_create_logical_replication_slot('{0}', 'pgoutput')", "a gap"),
        ("ALTER PUBLICATION {0} DROP TABLE t; ALTER PUBLICATION {0} ADD TABLE t", "has not been in the publication"),
        ("DROP PUBLICATION {0}", "has not been in the publication"),
    ],
    ids=["dropped", "read", "remade", "unpublished", "no publication"],
)
def test_a_gap_stops_the_run_and_a_refresh_mends_it(lake, shop, slot, damage, complaint):
    lake.load(*from_log(shop, "--slot", slot))
    shop.sql("DELETE FROM t WHERE id = 1")
    shop.sql(damage.format(slot))

    refused = lake.load(*from_log(shop), code=1)

    assert complaint in refused.stderr
    assert "--full-refresh" in refused.stderr
    lake.load(*from_log(shop, "--full-refresh"))
    shop.sql("INSERT INTO t VALUES (3, 'c')")
    lake.load(*from_log(shop))
    assert live(lake) == [(2, "a"), (3, "c")]


def test_a_table_whose_schema_was_out_of_the_publication_has_a_gap(lake, shop):
    shop.sql("CREATE PUBLICATION theirs FOR TABLES IN SCHEMA public")
    lake.load(*from_log(shop, "--publication", "theirs"))
    shop.sql("DELETE FROM t WHERE id = 1")
    assert lake.load(*from_log(shop)).counts == {"read": 1, "deleted": 1}
    shop.sql("ALTER PUBLICATION theirs DROP TABLES IN SCHEMA public")
    shop.sql("DELETE FROM t")
    shop.sql("ALTER PUBLICATION theirs ADD TABLES IN SCHEMA public")

    assert "has not been in the publication" in lake.load(*from_log(shop), code=1).stderr


def test_a_table_from_a_backup_has_a_gap(lake, shop):
    lake.load(*from_log(shop))
    backup = copy_of(lake)
    shop.sql("DELETE FROM t")
    lake.load(*from_log(shop))
    shutil.rmtree(lake.folder)
    shutil.copytree(backup.folder, lake.folder)

    assert "there is a gap" in lake.load(*from_log(shop), code=1).stderr


def test_a_lost_slot_and_another_server_each_need_a_refresh(lake, shop):
    refusals = {
        (): "it has followed the log of postgresql:",
        ("--table", "events", "--mode", "append"): "every row would land twice",
    }
    with running_postgres() as other:
        make_t(other, rows=3).sql("ALTER SYSTEM SET max_slot_wal_keep_size = 0")
        other.sql("SELECT pg_reload_conf()")
        for options, refusal in refusals.items():
            lake.load(*from_log(shop, *options))
            assert refusal in lake.load(*from_log(other, *options), code=1).stderr
            lake.load(*from_log(other, *options, "--full-refresh"))
        other.sql("DELETE FROM t WHERE id = 1")

        def is_lost():
            other.sql("SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal()")
            other.sql("CHECKPOINT")
            return other.sql("SELECT bool_and(wal_status = 'lost') FROM pg_replication_slots")[0][0]

        wait_until(is_lost, "the slots to be lost")
        other.sql("ALTER SYSTEM RESET max_slot_wal_keep_size")
        other.sql("SELECT pg_reload_conf()")

        assert "is lost" in lake.load(*from_log(other), code=1).stderr
        lake.load(*from_log(other, "--full-refresh"))
        other.sql("DELETE FROM t WHERE id = 2")
        lake.load(*from_log(other))
    assert live(lake) == [(3, "a")]


def test_a_dry_run_makes_nothing_and_confirms_nothing(lake, shop):
    planned = lake.load(*from_log(shop, "--dry-run"))
    assert "TABLE ONLY public.t" in planned.stderr
    assert slots(shop) == publications(shop) == lake.tables() == []
    lake.load(*from_log(shop))
    shop.sql("UPDATE t SET v = 'b'")
    before = confirmed(shop)

    assert lake.load(*from_log(shop, "--dry-run")).table["read"] == 2
    assert "would remove the slot" in lake.load(*from_log(shop, "--dry-run", "--uninstall")).stderr

    assert confirmed(shop) == before
    assert lake.load(*from_log(shop)).counts == {"read": 2, "updated": 2}


def test_a_repeated_load_id_takes_nothing_from_the_slot(lake, shop):
    lake.load(*from_log(shop, "--load-id", "night"))
    shop.sql("UPDATE t SET v = 'b'")

    assert lake.load(*from_log(shop, "--load-id", "night")).table["status"] == "skipped"
    assert lake.load(*from_log(shop, "--load-id", "next")).counts == {"read": 2, "updated": 2}


@pytest.mark.parametrize("way", ["uninstall", "state drop"])
def test_the_slot_and_the_publication_go_with_their_last_table(lake, shop, way):
    def let_go(table):
        if way == "uninstall":
            return lake.load(*from_log(shop, "--uninstall", table=table))
        return lake.run("state", "drop", table, "--source", shop.url)

    lake.load(*from_log(shop, table="t,u"))
    let_go("t")
    assert published(shop) == ["u"]
    shop.sql("UPDATE u SET v = 'b'")
    end = end_of_log(shop)
    lake.load(*from_log(shop, table="u"))
    assert confirmed(shop) >= end

    let_go("u")
    let_go("u")

    assert slots(shop) == publications(shop) == []
    assert live(lake, "u") == [(1, "b")]
