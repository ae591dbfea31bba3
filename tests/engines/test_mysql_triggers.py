"""--capture trigger on MySQL. Most of the tests are in harness/trigger_cases.py."""

import pytest

from harness.every_mode import assert_feeds_every_mode
from harness.trigger_cases import CHANGES, EveryDatabase, EveryServer, assert_needs_refresh, printed
from harness.triggered import MysqlShop, live


@pytest.mark.parametrize("capture", ["full", "cursor", "diff", "trigger"])
def test_every_capture_feeds_every_mode(lake, mysql, write, capture):
    assert_feeds_every_mode(lake, mysql, write, capture)


class TestMysql(EveryDatabase, EveryServer):
    @pytest.fixture
    def shop(self, mysql):
        return MysqlShop(mysql)

    def test_values_are_those_of_a_snapshot_whatever_the_writers_settings(self, shop, lake):
        shop.sql(
            """CREATE TABLE kinds (
                 id BIGINT UNSIGNED PRIMARY KEY, moment TIMESTAMP(6) NULL, wall DATETIME(6), span TIME(3), ratio FLOAT,
                 price DECIMAL(20, 4), doc JSON, size ENUM('it''s', '😀'), tags SET('a', 'b'), bits BIT(9), born YEAR,
                 raw LONGBLOB, fixed BINARY(3), note VARCHAR(9) CHARACTER SET latin1, flag TINYINT(1),
                 kept INT AS (flag * 2) STORED, derived INT AS (flag * 3) VIRTUAL)"""
        )
        lake.load(*shop.arguments("--install", table="kinds"))
        with shop.session() as run:
            run(
                "SET time_zone = '-07:30'",
                """INSERT INTO kinds VALUES
                     (18446744073709551615, '2026-02-03 04:05:06.789012', '1000-01-01', '-838:00:00.5', 0.1, 1.5,
                      '{"a": [1, null]}', '😀', 'a,b', 257, 1999, REPEAT('x', 1000000), 'a', 'é ', 2,
                      DEFAULT, DEFAULT)""",
                "INSERT INTO kinds (id) VALUES (1), (2)",
                "UPDATE kinds SET flag = 5, size = 'it''s' WHERE id = 1",
                "UPDATE kinds SET price = 2",
            )
        lake.load(*shop.arguments(table="kinds"))
        lake.load(shop.url, "--source-table", "kinds", "--table", "copied")
        columns = lake.columns("copied")
        assert lake.rows("kinds", *columns) == lake.rows("copied", *columns)
        assert lake.rows("kinds", "derived", "size") == [(None, None), (6, "😀"), (15, "it's")]

    def test_replace_and_the_applications_last_insert_id_work_as_before(self, shop, lake):
        shop.sql("ALTER TABLE orders MODIFY id INT AUTO_INCREMENT, AUTO_INCREMENT = 77")
        lake.load(*shop.arguments("--install"))
        with shop.session() as run:
            assert run("REPLACE INTO orders (code, amount) VALUES ('a', 0)", "SELECT LAST_INSERT_ID()") == [(77,)]
            run("INSERT INTO orders VALUES (2, 'x', 0) ON DUPLICATE KEY UPDATE amount = 5")
        lake.load(*shop.arguments())
        assert live(lake) == [(2, "b", 5), (3, "c", 30), (77, "a", 0)]

    def test_an_install_that_stopped_after_any_statement_is_made_anew(self, shop, lake):
        script = printed(lake, *shop.arguments("--install", "--dry-run"), code=0).stdout
        for start in ("CREATE TABLE", "CREATE FUNCTION", "DELIMITER //", "\nINSERT INTO"):
            shop.run_script(script[: script.rindex(start)])
            assert "are incomplete" in lake.load(*shop.arguments(), code=1).stderr
            lake.load(*shop.arguments("--install"))
            assert live(lake) == shop.rows()
            lake.load(*shop.arguments("--uninstall"))
            lake.drop("orders")

    def test_an_added_column_stops_the_load_until_an_admin_has_updated_the_triggers(self, shop, lake):
        shop.url = shop.new_user("SELECT ON orders").url
        shop.run_script(printed(lake, *shop.arguments()).stdout)
        lake.load(*shop.arguments())
        shop.sql(*CHANGES, "ALTER TABLE orders ADD COLUMN rating INT NOT NULL FIRST")
        refused = printed(lake, *shop.arguments("--schema-policy", "evolve"))
        assert "do not record its new column rating" in refused.stderr
        shop.run_script(refused.stdout)
        shop.sql("UPDATE orders SET rating = id WHERE id > 1")
        lake.load(*shop.arguments("--schema-policy", "evolve"))
        assert live(lake, columns=("id", "rating")) == [(1, 0), (4, 4), (5, 5)]

    def test_a_widened_column_is_never_cut_to_fit_the_change_table(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        shop.sql("ALTER TABLE orders MODIFY code VARCHAR(99)", "UPDATE orders SET code = REPEAT(code, 99)")
        assert "no longer fit the table" in lake.load(*shop.arguments(), code=1).stderr
        assert_needs_refresh(shop, lake, "--install", why="its changes have not been kept")

    def test_a_table_that_another_has_replaced_is_noticed(self, shop, lake):
        lake.load(*shop.arguments("--install"))
        shop.sql("CREATE TABLE fresh LIKE orders", "INSERT INTO fresh SELECT * FROM orders")
        shop.sql("RENAME TABLE orders TO old, fresh TO orders", *CHANGES)
        assert_needs_refresh(shop, lake, "--install", why="its changes have not been kept")

    def test_what_fires_no_trigger_is_warned_of(self, shop, lake):
        shop.sql(
            "CREATE TABLE items (id INT PRIMARY KEY, of_order INT, "
            "CONSTRAINT belongs FOREIGN KEY (of_order) REFERENCES orders (id) ON DELETE CASCADE)"
        )
        warnings = lake.load(*shop.arguments("--install", table="items")).stderr
        assert "TRUNCATE" in warnings and "the foreign key belongs" in warnings
