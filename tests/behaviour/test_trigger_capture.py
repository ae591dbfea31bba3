from harness.trigger_cases import CHANGES
from harness.triggered import PostgresShop, live


def test_triggers_keep_a_table_equal_through_key_changes_and_a_truncation(dest, database):
    shop = PostgresShop(database)
    dest.load(*shop.arguments("--install"))
    shop.sql("TRUNCATE orders", "INSERT INTO orders VALUES (1, 'x', 1), (3, 'z', 3)", *CHANGES)
    dest.load(*shop.arguments())
    assert live(dest) == shop.rows() == [(1, "x", 12), (4, "d", 40), (5, "z", 3)]
    assert shop.count("_changes") == 0


def test_a_history_fed_by_triggers_has_the_versions_between_two_loads(dest, database):
    shop = PostgresShop(database)
    dest.load(*shop.arguments("--install", "--mode", "history"))
    shop.sql(*CHANGES[1:4])
    dest.load(*shop.arguments())
    versions = dest.rows("orders", "id", "amount", "_is_current")
    assert versions == [(1, 10, False), (1, 11, False), (1, 12, True), (2, 20, False), (3, 30, True)]
