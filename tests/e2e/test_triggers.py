"""--capture trigger on PostgreSQL and SQLite. Most of the tests are in harness/trigger_cases.py."""

import shutil
from contextlib import closing

import pytest

from harness.trigger_cases import CHANGES, EveryDatabase, EveryServer, assert_needs_refresh, printed
from harness.triggered import PostgresShop, SqliteShop, live

PARTITIONED = (
    "DROP TABLE orders",
    "CREATE TABLE orders (id int PRIMARY KEY, code text, amount int) PARTITION BY RANGE (id)",
    "CREATE TABLE low PARTITION OF orders FOR VALUES FROM (0) TO (10)",
    "CREATE TABLE high (amount int, code text, id int NOT NULL)",
    "ALTER TABLE orders ATTACH PARTITION high FOR VALUES FROM (10) TO (20)",
    "INSERT INTO orders VALUES (1, 'a', 10), (2, 'b', 20), (11, 'k', 110)",
)


class TestPostgres(EveryDatabase, EveryServer):
    @pytest.fixture
    def shop(self, database):
        return PostgresShop(database)

    def test_a_truncation_takes_the_rows_before_it_and_no_others(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        with shop.session() as run:
            run("BEGIN", *CHANGES, "TRUNCATE orders", "INSERT INTO orders VALUES (1, 'z', 0)", "COMMIT")
        lake.load(*shop.arguments())
        assert live(lake) == [(1, "z", 0)]

    @pytest.mark.parametrize(("value", "constraint"), [("-1", "ADD CHECK (VALUE > 0)"), ("NULL", "SET NOT NULL")])
    def test_a_recorded_row_that_breaks_a_new_constraint_of_its_domain_needs_a_refresh(
        self, shop, lake, value, constraint
    ):
        shop.sql("CREATE DOMAIN quantity AS int", "ALTER TABLE orders ALTER amount TYPE quantity")
        lake.load(*shop.arguments("--install"))
        shop.sql(f"UPDATE orders SET amount = {value} WHERE id = 1", "UPDATE orders SET amount = 5")
        shop.sql(f"ALTER DOMAIN quantity {constraint}")
        assert_needs_refresh(shop, lake, why="domain")

    def test_a_deferrable_key_may_be_swapped_and_shifted(self, shop, lake):
        shop.sql("ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id) DEFERRABLE INITIALLY DEFERRED")
        lake.load(*shop.arguments("--install", "--mode", "history"))
        shop.sql("UPDATE orders SET id = id + 1")
        with shop.session() as run:
            run("BEGIN", "INSERT INTO orders VALUES (2, 'new', 0)")
            shop.sql("DELETE FROM orders WHERE code = 'a'")
            run("COMMIT")
        lake.load(*shop.arguments())
        assert [row[1:] for row in lake.rows("orders", "_is_current", "id", "code", "amount") if row[0]] == shop.rows()

    def test_rows_end_right_when_the_applications_trigger_fires_first_and_writes_them_again(self, shop, lake):
        shop.sql(
            """CREATE FUNCTION amend() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 UPDATE orders SET amount = amount * 2 WHERE id = NEW.id;
                 DELETE FROM orders WHERE id = NEW.id AND amount < 0;
                 RETURN NULL; END $$""",
            "CREATE TRIGGER amend AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION amend()",
        )
        lake.load(*shop.arguments("--install"))
        shop.sql("INSERT INTO orders VALUES (4, 'd', 4), (5, 'e', -5)")
        lake.load(*shop.arguments())
        assert live(lake)[3:] == shop.rows()[3:] == [(4, "d", 8)]

    def test_values_are_those_of_a_snapshot_whatever_the_writers_settings(self, shop, lake):
        shop.sql(
            """CREATE TYPE pair AS (a int, b text); CREATE TABLE kinds (
                 id int PRIMARY KEY, day date, moment timestamptz, span interval, ratio float8, price numeric(20, 4),
                 doc json, tags text[], raw bytea, note text, cost money, two pair,
                 stored int GENERATED ALWAYS AS (id * 2) STORED, virtual int GENERATED ALWAYS AS (id * 3) VIRTUAL)"""
        )
        lake.load(*shop.arguments("--install", table="kinds"))
        with shop.session() as run:
            run("SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET extra_float_digits = -5")
            run("SET TimeZone = 'Asia/Kathmandu'; SET bytea_output = escape; SET search_path = ''")
            run(
                r"""INSERT INTO public.kinds VALUES
                  (1, '2026-02-03', '1900-01-02 03:04:05.678901Z', '-1 day -2 hours', 0.1::float8 + 0.2, 1.5,
                   '{"b": "\u0000",  "a": 1}', '{"x,y",NULL,""}', '\x005c22', E'a"b\\,\n)', 1234.5, '(,)'),
                  (2, NULL, NULL, NULL, '-0', NULL, 'null', '{}', '', '', NULL, NULL)"""
            )
        lake.load(*shop.arguments(table="kinds"))
        lake.load(shop.url, "--source-table", "kinds", "--table", "copied")
        columns = lake.columns("copied")
        assert lake.rows("kinds", *columns) == lake.rows("copied", *columns)
        assert lake.rows("kinds", "ratio", "virtual") == [(0, 6), (0.1 + 0.2, 3)]

    def test_a_recorded_value_that_cannot_land_names_the_way_on(self, shop, lake):
        shop.sql("ALTER TABLE orders ALTER amount TYPE numeric(9, 2)")
        lake.load(*shop.arguments("--install"))
        shop.sql("UPDATE orders SET amount = 'NaN' WHERE id = 1", "UPDATE orders SET amount = 1 WHERE id = 1")
        assert_needs_refresh(shop, lake, why="a recorded change of public.orders: column amount")

    def test_the_applications_lastval_is_its_own(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        with shop.session() as run:
            run("CREATE SEQUENCE ids START 77", "INSERT INTO orders VALUES (nextval('ids'), 'x', 0)")
            assert run("SELECT lastval()") == [(77,)]

    def test_writes_in_the_replica_role_are_recorded(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        with shop.session() as run:
            run("SET session_replication_role = replica", "TRUNCATE orders", CHANGES[0])
        lake.load(*shop.arguments())
        assert live(lake) == [(4, "d", 40)]

    def test_a_trigger_that_was_disabled_for_a_while_is_noticed(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        trigger = shop.own("_rows")
        shop.sql(f"ALTER TABLE orders DISABLE TRIGGER {trigger}", *CHANGES)
        shop.sql(f"ALTER TABLE orders ENABLE ALWAYS TRIGGER {trigger}")
        assert "disabled" in lake.load(*shop.arguments(), code=1).stderr
        assert_needs_refresh(shop, lake, "--install", why="its changes have not been kept")

    @pytest.mark.parametrize(
        ("statements", "why"),
        [
            (["ALTER TABLE orders ALTER amount TYPE bigint USING amount * 100"], "the column amount was"),
            (["ALTER TABLE orders ADD x int DEFAULT 1", CHANGES[0], "ALTER TABLE orders DROP x"], "added and dropped"),
        ],
    )
    def test_altered_columns_need_a_full_refresh_but_no_new_triggers(self, shop, lake, statements, why):
        lake.load(*shop.arguments("--install"))
        shop.sql(*statements)
        assert_needs_refresh(shop, lake, why=why)

    def test_a_longer_varchar_needs_nothing(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        shop.sql(
            *CHANGES, "ALTER TABLE orders ALTER code TYPE varchar(99)", "UPDATE orders SET code = repeat(code, 99)"
        )
        lake.load(*shop.arguments())
        assert live(lake) == shop.rows()

    def test_partitions_are_followed_whatever_their_order_of_columns(self, shop, lake):
        owner = shop.new_user("CREATE ON SCHEMA public")
        shop.sql(*PARTITIONED, f"ALTER TABLE orders OWNER TO {owner.user}")
        assert "partition is attached" in lake.load(*shop.arguments("--install")).stderr
        owner.sql("CREATE TABLE higher PARTITION OF orders FOR VALUES FROM (20) TO (30)")
        shop.sql("INSERT INTO high VALUES (13, 'l', 12)")
        shop.sql("UPDATE orders SET id = 21 WHERE id = 11", "UPDATE orders SET id = 11 WHERE id = 1")
        assert "reconcile" not in lake.load(*shop.arguments()).stderr
        assert live(lake) == shop.rows() == [(2, "b", 20), (11, "a", 10), (12, "l", 13), (21, "k", 110)]
        shop.sql("TRUNCATE low")
        assert "`lakeload reconcile` finds the rows" in lake.load(*shop.arguments()).stderr
        assert "reconcile" not in lake.load(*shop.arguments()).stderr

    @pytest.mark.parametrize(
        ("before", "after", "why"),
        [
            ("ALTER TABLE orders RENAME TO away", "ALTER TABLE away RENAME TO orders", "could not be recorded"),
            ("ALTER TABLE low DISABLE TRIGGER {}", "ALTER TABLE low ENABLE ALWAYS TRIGGER {}", "without its trigger"),
        ],
    )
    def test_a_write_to_a_partition_that_went_unrecorded_is_noticed(self, shop, lake, before, after, why):
        shop.sql(*PARTITIONED)
        lake.load(*shop.arguments("--install"))
        trigger = shop.own("_rows")
        shop.sql(before.format(trigger), "INSERT INTO low VALUES (4, 'd', 40)", after.format(trigger))
        assert_needs_refresh(shop, lake, why=why)

    def test_a_second_user_is_told_only_the_grants(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        shop.url = shop.new_user("SELECT ON orders").url
        script = printed(lake, *shop.arguments("--table", "other")).stdout
        assert "GRANT" in script and "DROP" not in script
        shop.run_script(script)
        lake.load(*shop.arguments("--table", "other"))
        assert shop.count("_subscribers") == 2


class TestSqlite(EveryDatabase):
    @pytest.fixture
    def shop(self, tmp_path):
        return SqliteShop(tmp_path)

    @pytest.mark.parametrize("key", ["id", "code"])
    def test_rows_that_replace_removes_are_deleted_and_those_that_stay_are_not(self, shop, lake, key):
        shop.sql("INSERT INTO orders VALUES (4, 'd', 40), (5, 'e', 50)")
        lake.load(*shop.arguments("--install", "--key", key))
        shop.sql("REPLACE INTO orders VALUES (1, 'b', 0)", "UPDATE OR REPLACE orders SET code = 'c' WHERE id = 4")
        shop.sql("INSERT OR IGNORE INTO orders VALUES (6, 'e', 0)")
        lake.load(*shop.arguments())
        assert live(lake) == shop.rows() == [(1, "b", 0), (4, "c", 40), (5, "e", 50)]

    def test_rows_end_right_when_the_applications_trigger_fires_first_and_writes_them_again(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        shop.sql(
            """CREATE TRIGGER amend AFTER INSERT ON orders BEGIN
                 UPDATE orders SET amount = amount * 2 WHERE id = NEW.id;
                 DELETE FROM orders WHERE id = NEW.id AND amount < 0; END"""
        )
        shop.sql("INSERT INTO orders VALUES (4, 'd', 4), (5, 'e', -5)")
        lake.load(*shop.arguments())
        assert live(lake)[3:] == shop.rows()[3:] == [(4, "d", 8)]

    def test_a_table_without_rowid_keeps_its_values_and_tells_case_apart(self, shop, lake):
        shop.sql(
            "CREATE TABLE kinds (name TEXT COLLATE NOCASE PRIMARY KEY, ratio REAL, raw BLOB, loose, "
            "twice REAL AS (ratio * 2)) WITHOUT ROWID"
        )
        shop.sql("INSERT INTO kinds VALUES ('a', 1, NULL, NULL), ('b', 1, NULL, NULL)")
        lake.load(*shop.arguments("--install", table="kinds"))
        shop.sql("REPLACE INTO kinds VALUES ('A', '2', x'00ff', '007')", "UPDATE kinds SET name = 'B' WHERE name = 'b'")
        lake.load(*shop.arguments(table="kinds"))
        rows = live(lake, "kinds", ("name", "ratio", "raw", "loose", "twice"))
        assert rows == [("A", 2.0, b"\0\xff", "007", 4.0), ("B", 1.0, None, None, 2.0)]

    def test_a_write_searches_the_unique_indexes_and_does_not_scan_the_table(self, shop, lake):
        numbers = "WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)"
        shop.sql(f"{numbers} INSERT INTO orders SELECT i, i, 0 FROM n")
        lake.load(*shop.arguments("--install"))
        instructions = []
        with closing(shop.database.connect()) as connection:
            connection.execute("SELECT 1 FROM orders LIMIT 1")
            connection.set_progress_handler(lambda: instructions.append(1), 1)
            connection.execute(CHANGES[0])
            connection.execute(CHANGES[4])
        assert 0 < len(instructions) < 2000

    def test_an_index_that_triggers_cannot_search_is_warned_of(self, shop, lake):
        shop.sql("CREATE UNIQUE INDEX by_lower ON orders (lower(code))")
        assert "REPLACE removes over the index by_lower" in lake.load(*shop.arguments("--install")).stderr

    def test_triggers_that_lack_a_column_stop_the_load_unless_it_is_left_out(self, shop, lake):
        narrow = "--table", "narrow", "--columns", "id,amount"
        lake.load(*shop.arguments("--install", *narrow))
        shop.sql(*CHANGES, "ALTER TABLE orders ADD COLUMN rating INTEGER")
        lake.load(*shop.arguments(*narrow))
        assert live(lake, "narrow", ("id", "amount")) == shop.rows("id, amount")
        assert "do not record its new column rating" in lake.load(*shop.arguments(), code=1).stderr

    def test_a_restored_file_is_noticed_even_when_it_has_had_as_many_changes_since(self, shop, lake, tmp_path):
        lake.load(*shop.arguments("--install"))
        shop.sql(f"VACUUM INTO '{tmp_path / 'backup.db'}'", CHANGES[0])
        lake.load(*shop.arguments())
        shutil.copy(tmp_path / "backup.db", shop.database.path)
        shop.sql(*CHANGES[1:])
        assert_needs_refresh(shop, lake, why="was restored")
