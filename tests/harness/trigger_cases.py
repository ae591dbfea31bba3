"""Tests of --capture trigger that hold in several databases. A suite inherits them, and provides `shop`."""

import shutil

import pytest

from harness.destinations import Lake
from harness.program import KILLED
from harness.steps import COMMIT, FINISH, SEAL, copy_of, paused_load
from harness.table_folder import contents
from harness.triggered import FIRST_ROWS, ORDERS, live

CHANGES = (
    "INSERT INTO orders VALUES (4, 'd', 40)",
    "UPDATE orders SET amount = 11 WHERE id = 1",
    "UPDATE orders SET amount = 12 WHERE id = 1",
    "DELETE FROM orders WHERE id = 2",
    "UPDATE orders SET id = 5 WHERE id = 3",
)


def printed(lake, *arguments, code=1):
    """Runs a load without --json, so that statements come on stdout."""
    return lake.run("load", *arguments, code=code)


def assert_needs_refresh(shop, lake, *options, why, columns=("id", "code", "amount")):
    version = lake.version("orders")
    error = lake.load(*shop.arguments(*options), code=1).stderr
    assert why in error and "--full-refresh" in error
    assert lake.version("orders") == version
    lake.load(*shop.arguments(*options, "--full-refresh"))
    shop.sql("UPDATE orders SET code = 'later' WHERE id = 1")
    assert lake.load(*shop.arguments()).counts == {"read": 1, "updated": 1}
    assert live(lake, columns=columns) == shop.rows(", ".join(columns))


class EveryDatabase:
    def test_changes_follow_the_first_snapshot_and_are_then_purged(self, shop, lake):
        assert lake.load(*shop.arguments("--install")).counts == {"read": 3, "inserted": 3}
        shop.sql(*CHANGES)
        with shop.session() as run:
            run("BEGIN", "DELETE FROM orders", "ROLLBACK")
        counts = lake.load(*shop.arguments("--install")).counts
        assert counts == {"read": 6, "inserted": 2, "updated": 1, "deleted": 2, "skipped": 1}
        assert live(lake) == shop.rows() == [(1, "a", 12), (4, "d", 40), (5, "c", 30)]
        assert (shop.count("_changes"), shop.count("_subscribers")) == (0, 1)

    def test_a_run_with_nothing_new_writes_nothing_on_either_side(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        before = sorted(contents(lake.folder)), shop.sql(f"SELECT * FROM {shop.own('_subscribers')}")
        assert lake.load(*shop.arguments()).counts == {}
        assert (sorted(contents(lake.folder)), shop.sql(f"SELECT * FROM {shop.own('_subscribers')}")) == before

    def test_without_install_the_statements_are_printed_for_the_databases_own_client(self, shop, lake):
        refused = printed(lake, *shop.arguments())
        assert "orders has no triggers yet" in refused.stderr and "--install" in refused.stderr
        assert (shop.own_objects(), lake.tables()) == ([], [])
        as_json = lake.load(*shop.arguments(), code=1)
        assert as_json.table["status"] == "failed" and "CREATE TRIGGER" in as_json.stderr
        shop.run_script(refused.stdout)
        lake.load(*shop.arguments())
        shop.sql(*CHANGES)
        lake.load(*shop.arguments())
        assert live(lake) == shop.rows()

    def test_a_dry_run_changes_nothing(self, shop, lake):
        assert "CREATE TRIGGER" in printed(lake, *shop.arguments("--install", "--dry-run"), code=0).stdout
        assert (shop.own_objects(), lake.tables()) == ([], [])
        lake.load(*shop.arguments("--install"))
        shop.sql(*CHANGES)
        stored = [f"SELECT * FROM {shop.own(role)}" for role in ("_changes", "_subscribers")]
        before = list(map(shop.sql, stored))
        assert lake.load(*shop.arguments("--dry-run")).counts == {"read": 6}
        removal = printed(lake, *shop.arguments("--uninstall", "--dry-run"), code=0).stdout
        assert (list(map(shop.sql, stored)), live(lake)) == (before, FIRST_ROWS)
        shop.run_script(removal)
        assert shop.own_objects() == []

    def test_a_history_gets_every_version_at_the_time_of_its_writing(self, shop, lake):
        lake.load(*shop.arguments("--install", "--mode", "history"))
        shop.sql(*CHANGES, "UPDATE orders SET amount = amount")
        lake.load(*shop.arguments())
        versions = lake.rows("orders", "id", "amount", "_is_current", "_valid_from", "_valid_to")
        assert [row[:3] for row in versions] == [
            *[(1, 10, False), (1, 11, False), (1, 12, True)],
            *[(2, 20, False), (3, 30, False), (4, 40, True), (5, 30, True)],
        ]
        first, second, third = (row[3:] for row in versions[:3])
        assert first[0] <= first[1] == second[0] <= second[1] == third[0]
        assert 0 < (third[0] - first[0]).total_seconds() < 300

    def test_an_append_stores_the_events_and_an_overwrite_reads_the_table_again(self, shop, lake):
        events, whole = ("--table", "events", "--mode", "append"), ("--table", "whole", "--mode", "overwrite")
        lake.load(*shop.arguments("--install", *events))
        lake.load(*shop.arguments(*whole))
        shop.sql(*CHANGES)
        lake.load(*shop.arguments(*events))
        assert [row[1:] for row in lake.rows("events", "_position", "_op", "id", "amount")] == [
            *[("U", 1, 10), ("U", 2, 20), ("U", 3, 30)],
            *[("U", 4, 40), ("U", 1, 11), ("U", 1, 12), ("D", 2, 20), ("D", 3, 30), ("U", 5, 30)],
        ]
        assert lake.load(*shop.arguments(*whole)).counts["read"] == 3
        assert lake.rows("whole", "id", "code", "amount") == shop.rows()
        assert shop.count("_changes") == 0

    def test_a_key_that_two_rows_share_for_a_while_ends_with_the_row_that_keeps_it(self, shop, lake):
        lake.load(*shop.arguments("--install", "--key", "amount"))
        shop.sql("UPDATE orders SET amount = 30 - amount WHERE id < 3")
        shop.sql("INSERT INTO orders VALUES (4, 'd', 30)", "UPDATE orders SET amount = 40, id = 6 WHERE id = 4")
        lake.load(*shop.arguments())
        assert live(lake) == shop.rows() == [(1, "a", 20), (2, "b", 10), (3, "c", 30), (6, "d", 40)]

    def test_a_key_that_changes_only_in_case_is_another_key(self, shop, lake):
        lake.load(*shop.arguments("--install", "--key", "code", "--columns", "code,amount"))
        shop.sql("UPDATE orders SET code = 'A' WHERE id = 1")
        lake.load(*shop.arguments("--columns", "code,amount"))
        assert live(lake, columns=("code", "amount")) == [("A", 10), ("b", 20), ("c", 30)]

    def test_changes_are_kept_until_every_subscriber_has_loaded_them(self, shop, lake, tmp_path):
        other = Lake(tmp_path / "other")
        lake.load(*shop.arguments("--install"))
        other.load(*shop.arguments())
        shop.sql(*CHANGES[:2])
        lake.load(*shop.arguments())
        shop.sql(*CHANGES[2:])
        kept = shop.count("_changes")
        assert lake.load(*shop.arguments()).counts["read"] == 4
        assert shop.count("_changes") == kept > 0
        assert other.load(*shop.arguments()).counts["read"] == 6
        assert live(lake) == live(other) == shop.rows()
        assert shop.count("_changes") == 0

    def test_a_kill_at_any_step_loses_no_change_and_doubles_none(self, shop, lake):
        arguments = shop.arguments("--install", "--mode", "append")
        faults = ["kill_before:1:^create ", *(f"kill_after:1:{step}" for step in (SEAL, COMMIT, FINISH))]
        for fault in faults[:2]:
            lake.load(*arguments, fault=fault, code=KILLED)
        lake.load(*arguments)
        for number, fault in enumerate(faults, 4):
            shop.sql(f"INSERT INTO orders VALUES ({number}, '{number}', 0)")
            lake.load(*arguments, fault=fault, code=KILLED)
            assert shop.count("_changes") > 0
            lake.load(*arguments)
            assert lake.rows("orders", "id", "code", "amount") == shop.rows()
            assert (shop.count("_changes"), shop.count("_subscribers")) == (0, 1)

    def test_the_changes_of_an_abandoned_load_are_read_again(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        lake.load(*shop.arguments("--table", "other"))
        shop.sql(*CHANGES)
        lake.load(*shop.arguments(), fault=f"kill_after:1:{SEAL}", code=KILLED)
        lake.load(*shop.arguments("--table", "other"))
        lake.run("abandon", "default.orders")
        assert lake.load(*shop.arguments()).counts["read"] == 6
        assert live(lake) == shop.rows()

    def test_what_is_written_during_a_first_snapshot_is_not_purged_by_another_subscriber(self, shop, lake):
        lake.load(*shop.arguments("--install", "--table", "other"))
        shop.sql(CHANGES[0])
        with paused_load(lake, f"1:{SEAL}", *shop.arguments("--mode", "append")) as resume:
            shop.sql(CHANGES[1])
            lake.load(*shop.arguments("--table", "other"))
            resume()
        lake.load(*shop.arguments())
        assert lake.rows("orders", "id", "amount") == [(1, 10), (1, 11), (2, 20), (3, 30), (4, 40)]

    def test_of_two_runs_at_once_one_lands_and_the_other_is_worth_retrying(self, shop, lake):
        lake.load(*shop.arguments("--install", "--mode", "append"))
        shop.sql(CHANGES[0])
        with paused_load(lake, f"1:{SEAL}", *shop.arguments()) as resume:
            lake.load(*shop.arguments())
            resume(code=75)
        assert lake.load(*shop.arguments()).counts == {}
        assert lake.rows("orders", "id", "code", "amount") == shop.rows()

    def test_after_an_uninstall_a_subscriber_needs_a_full_refresh(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        lake.load(*shop.arguments("--uninstall"))
        assert shop.own_objects() == []
        assert "no triggers to remove" in lake.load(*shop.arguments("--uninstall")).stderr
        shop.sql(*CHANGES)
        assert_needs_refresh(shop, lake, "--install", why="its changes have not been kept")

    def test_a_dropped_trigger_is_noticed(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        shop.drop_a_trigger()
        shop.sql(*CHANGES)
        refused = printed(lake, *shop.arguments())
        assert "have been dropped" in refused.stderr
        shop.run_script(refused.stdout)
        assert_needs_refresh(shop, lake, why="its changes have not been kept")

    def test_a_table_restored_from_a_backup_needs_a_full_refresh(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        backup = copy_of(lake)
        shop.sql(*CHANGES)
        lake.load(*shop.arguments())
        shutil.rmtree(lake.folder)
        backup.folder.rename(lake.folder)
        assert_needs_refresh(shop, lake, why="was restored")
        assert shop.count("_subscribers") == 1

    def test_a_copy_of_a_lake_subscribes_by_itself_and_a_dropped_table_starts_afresh(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        copy = copy_of(lake)
        shop.sql(*CHANGES)
        assert "was subscribed as default.orders in" in copy.load(*shop.arguments()).stderr
        lake.load(*shop.arguments())
        assert live(lake) == live(copy) == shop.rows()
        lake.drop("orders")
        lake.load(*shop.arguments())
        assert (live(lake), shop.count("_subscribers")) == (shop.rows(), 2)

    def test_an_added_column_is_filled_in_without_a_refresh(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        shop.sql("DELETE FROM orders WHERE id = 2", "ALTER TABLE orders ADD COLUMN rating INTEGER DEFAULT 7")
        shop.sql("INSERT INTO orders VALUES (4, 'd,\"', 40, 8)", "UPDATE orders SET rating = NULL WHERE id = 3")
        assert "rating" in lake.load(*shop.arguments(), code=1).stderr
        lake.load(*shop.arguments("--install", "--schema-policy", "evolve"))
        shop.sql("INSERT INTO orders VALUES (5, 'e', 50, 9)")
        assert lake.load(*shop.arguments()).counts == {"read": 1, "inserted": 1}
        assert live(lake, columns=("id", "rating")) == [(1, 7), (3, None), (4, 8), (5, 9)]

    def test_a_renamed_column_keeps_the_application_writing_and_needs_a_full_refresh(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        shop.sql("ALTER TABLE orders RENAME COLUMN amount TO total", CHANGES[0], CHANGES[3], CHANGES[4])
        options = "--install", "--schema-policy", "evolve"
        assert_needs_refresh(shop, lake, *options, why="cannot go on", columns=("id", "code", "total"))

    def test_another_source_table_takes_over_only_by_a_full_refresh(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        shop.sql(*CHANGES)
        lake.load(*shop.arguments())
        shop.sql(ORDERS.replace("orders", "successor"), "INSERT INTO successor VALUES (1, 'new', 0), (2, 'back', 0)")
        successor = shop.arguments("--install", "--table", "orders", table="successor")
        assert "add --full-refresh" in lake.load(*successor, code=1).stderr
        lake.load(*successor, "--full-refresh")
        shop.sql("UPDATE successor SET amount = 1 WHERE id = 1")
        lake.load(*successor)
        assert live(lake) == [(1, "new", 1), (2, "back", 0)]

    def test_a_table_that_leaves_for_another_capture_is_told_what_stays_behind(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        diff = shop.url, "--source-table", "orders", "--capture", "diff"
        assert "--capture trigger --uninstall" in lake.load(*diff, "--full-refresh").stderr
        lake.load(*shop.arguments("--uninstall"))
        assert shop.own_objects() == []
        shop.sql(*CHANGES)
        assert "--uninstall" not in lake.load(*diff).stderr
        assert live(lake) == shop.rows()

    def test_long_and_odd_names_do_not_collide(self, shop, lake):
        quote = "`" if shop.url.startswith("mysql") else '"'
        names = [f"Ord'ers \\ ; $$ é {'x' * 42}{end}" for end in "12"]
        for name, table in zip(names, ("one", "two"), strict=True):
            shop.sql(f"CREATE TABLE {quote}{name}{quote} ({quote}k'ey{quote} INTEGER PRIMARY KEY)")
            shop.run_script(printed(lake, *shop.arguments("--table", table, table=name)).stdout)
            lake.load(*shop.arguments("--table", table, table=name))
        shop.sql(f"INSERT INTO {quote}{names[1]}{quote} VALUES (1)")
        assert lake.load(*shop.arguments("--table", "one", table=names[0])).counts == {}
        assert lake.load(*shop.arguments("--table", "two", table=names[1])).counts == {"read": 1, "inserted": 1}

    def test_a_view_is_refused(self, shop, lake):
        shop.sql("CREATE VIEW some_orders AS SELECT * FROM orders")
        error = lake.load(*shop.arguments("--install", "--key", "id", table="some_orders"), code=1).stderr
        assert "triggers cannot follow" in error and shop.own_objects() == []

    def test_a_backlog_of_many_batches_pairs_every_update(self, shop, lake):
        lake.load(*shop.arguments("--install", "--mode", "append"))
        shop.sql("INSERT INTO orders VALUES (4, 'd', 40)")
        digits = " UNION ALL ".join(f"SELECT {digit} AS n" for digit in range(10))
        shop.sql(f"CREATE TABLE digits AS {digits}")
        number = "10 + a.n + 10 * b.n + 100 * c.n + 1000 * d.n + 10000 * e.n"
        tables = "digits a, digits b, digits c, digits d, digits e"
        shop.sql(f"INSERT INTO orders SELECT {number}, {number}, 0 FROM {tables} WHERE e.n < 4")
        shop.sql("UPDATE orders SET amount = 1 WHERE id >= 10")
        assert lake.load(*shop.arguments()).counts == {"read": 80_001, "inserted": 80_001}
        assert shop.count("_changes") == 0

    def test_check_names_what_is_lacking_and_who_subscribes(self, shop, lake):
        report = lake.run("check", *shop.arguments(), code=1).stdout
        assert "orders has no triggers yet" in report and shop.own_objects() == []
        shop.run_script(report.partition("-- An admin must run:")[2])
        lake.load(*shop.arguments())
        assert "keeps changes for default.orders in" in lake.run("check", *shop.arguments()).stdout
        shop.sql(f"DELETE FROM {shop.own('_subscribers')}")
        assert "--full-refresh" in lake.run("check", *shop.arguments(), code=1).stdout

    def test_state_drop_unsubscribes_and_the_last_one_takes_the_triggers(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        lake.load(*shop.arguments("--table", "other"))
        shop.sql(*CHANGES)
        lake.load(*shop.arguments())
        lake.run("state", "drop", "default.other", "--source", shop.url)
        assert (shop.count("_changes"), shop.count("_subscribers")) == (0, 1)
        shop.sql("DROP TABLE orders")
        assert "removed the triggers" in lake.run("state", "drop", "default.orders", "--source", shop.url).stdout
        assert shop.own_objects() == []


class EveryServer:
    """Those with users, and with several writers at once."""

    def test_a_change_that_commits_after_a_later_one_is_not_skipped(self, shop, lake):
        lake.load(*shop.arguments("--install", "--mode", "append"))
        with shop.session() as slow, shop.session() as undone:
            slow("BEGIN", "INSERT INTO orders VALUES (4, 'd', 40)")
            undone("BEGIN", "INSERT INTO orders VALUES (5, 'e', 50)")
            shop.sql("INSERT INTO orders VALUES (6, 'f', 60)")
            assert lake.load(*shop.arguments()).counts["read"] == 1
            assert shop.count("_changes") == 0, "a purge waits for no writer"
            lake.load(*shop.arguments("--table", "late"))
            slow("COMMIT")
            undone("ROLLBACK")
        assert lake.load(*shop.arguments()).counts["read"] == 1
        assert lake.load(*shop.arguments("--table", "late")).counts["read"] == 1
        assert lake.rows("orders", "id", "code", "amount") == live(lake, "late") == shop.rows()
        assert shop.count("_changes") == 0

    def test_an_older_transaction_that_writes_a_row_later_wins(self, shop, lake):
        lake.load(*shop.arguments("--install", "--mode", "history"))
        with shop.session() as older:
            older("BEGIN", "UPDATE orders SET amount = 21 WHERE id = 2")
            shop.sql("UPDATE orders SET amount = 12 WHERE id = 1")
            older("UPDATE orders SET amount = 11 WHERE id = 1", "COMMIT")
        lake.load(*shop.arguments())
        assert [row[2] for row in lake.rows("orders", "id", "_valid_from", "amount")] == [10, 12, 11, 20, 21, 30]

    def test_a_version_written_before_the_first_snapshot_and_committed_after_it_follows_it(self, shop, lake):
        lake.load(*shop.arguments("--install", "--table", "other"))
        with shop.session() as slow:
            slow("BEGIN", CHANGES[1], CHANGES[3])
            lake.load(*shop.arguments("--mode", "history"))
            slow("COMMIT")
        lake.load(*shop.arguments())
        first, second, deleted, _ = lake.rows("orders", "id", "amount", "_is_current", "_valid_from", "_valid_to")
        assert [row[:3] for row in (first, second, deleted)] == [(1, 10, False), (1, 11, True), (2, 20, False)]
        assert first[3] <= first[4] == second[3] and deleted[3] <= deleted[4]

    def test_neither_the_loader_nor_the_application_needs_more_than_the_printed_grants(self, shop, lake):
        writer = shop.new_user("SELECT, INSERT, UPDATE, DELETE ON orders")
        shop.url = shop.new_user("SELECT ON orders").url
        assert "cannot be made" in lake.load(*shop.arguments("--install"), code=1).stderr
        shop.run_script(printed(lake, *shop.arguments()).stdout)
        lake.load(*shop.arguments())
        for change in CHANGES:
            writer.sql(change)
        lake.load(*shop.arguments())
        assert (live(lake), shop.count("_changes")) == (shop.rows(), 0)
        shop.drop_a_trigger()
        assert "have been dropped" in lake.load(*shop.arguments(), code=1).stderr
        assert "An admin must run" in lake.run("state", "drop", "default.orders", "--source", shop.url).stderr

    @pytest.mark.parametrize("damage", ["ALTER TABLE orders DROP COLUMN amount", "DROP TABLE {changes}"])
    def test_the_application_writes_on_whatever_is_dropped(self, shop, lake, damage):
        lake.load(*shop.arguments("--install"))
        with shop.session() as run:
            run("INSERT INTO orders (id, code) VALUES (4, 'd')")
            shop.sql(damage.format(changes=shop.own("_changes")))
            run("INSERT INTO orders (id, code) VALUES (5, 'e')", "UPDATE orders SET id = 6 WHERE id = 2")
            run("DELETE FROM orders WHERE id = 3")
        options = "--install", "--schema-policy", "evolve"
        assert_needs_refresh(shop, lake, *options, why="cannot go on", columns=("id", "code"))
