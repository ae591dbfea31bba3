"""What the captures store has a format: one with no number is the first, and a newer one is refused and left alone."""

import json

import pytest

from harness.logged import from_log, live, make_t, publications, slots
from harness.triggered import PostgresShop, SqliteShop


@pytest.fixture(params=["postgres", "sqlite"])
def shop(request, tmp_path):
    return SqliteShop(tmp_path) if request.param == "sqlite" else PostgresShop(request.getfixturevalue("database"))


def comment(database, publication):
    query = f"SELECT obj_description(oid, 'pg_publication') FROM pg_publication WHERE pubname = '{publication}'"
    return json.loads(database.sql(query)[0][0])


def set_comment(database, publication, value):
    database.sql(f"COMMENT ON PUBLICATION {publication} IS $text${json.dumps(value)}$text$")


def test_newer_change_tables_are_not_read_remade_or_removed(shop, lake):
    lake.load(*shop.arguments("--install"))
    shop.sql(f"ALTER TABLE {shop.own('_subscribers')} ADD COLUMN format int DEFAULT 2", "DELETE FROM orders")
    objects = shop.own_objects()
    for options in [(), ("--install", "--full-refresh"), ("--uninstall",)]:
        assert "newer lakeload" in lake.load(*shop.arguments(*options), code=1).stderr
    assert (shop.own_objects(), shop.count("_changes"), shop.count("_subscribers")) == (objects, 3, 1)


def test_a_publications_comment_has_a_format_but_need_not(database, lake):
    lake.load(*from_log(make_t(database)))
    (publication,) = publications(database)
    written = comment(database, publication)
    assert written.pop("format") == 1
    set_comment(database, publication, written)
    database.sql("UPDATE t SET v = 'b'")
    lake.load(*from_log(database))
    assert live(lake) == [(1, "b"), (2, "b")]
    lake.load(*from_log(database, "--uninstall"))
    assert (slots(database), publications(database)) == ([], [])


def test_a_newer_publication_is_refused_but_does_not_stop_the_tables_of_another(database, lake):
    lake.load(*from_log(make_t(database)))
    (publication,) = publications(database)
    lake.load(*from_log(database, "--table", "other", "--slot", f"{publication}_other"))
    newer = comment(database, publication) | {"format": 2}
    set_comment(database, publication, newer)
    database.sql("UPDATE t SET v = 'b'")
    for options in [(), ("--full-refresh",), ("--uninstall",)]:
        assert "newer lakeload" in lake.load(*from_log(database, *options), code=1).stderr
    assert (comment(database, publication), len(slots(database))) == (newer, 2)
    lake.load(*from_log(database, "--table", "other"))
    assert live(lake, "other") == [(1, "b"), (2, "b")]


def test_a_checkpoint_that_lacks_an_optional_member_is_gone_on_from(tmp_path, lake):
    shop = SqliteShop(tmp_path)
    arguments = shop.url, "--source-table", "orders", "--cursor", "id"
    lake.load(*arguments)
    (path,) = lake.path("orders").glob("_lakeload/*/*01.json")
    manifest = json.loads(path.read_text())
    bookmark = json.loads(manifest["checkpoint"]["value"])
    del bookmark["maps"]
    manifest["checkpoint"]["value"] = json.dumps(bookmark)
    path.write_text(json.dumps(manifest))
    shop.sql("INSERT INTO orders VALUES (4, 'd', 40)")
    assert lake.load(*arguments).table["inserted"] == 1
