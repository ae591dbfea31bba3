"""--landing-table keeps every change with its load id, and the merge reads its load from there."""

import pytest

from harness import singer
from harness.feeding import feed_csv

LANDING = ("--landing-table", "raw")


def test_every_change_is_kept_with_its_load_id_and_merged_from_there(unity, standin):
    feed_csv(unity, "id,v\n1,a\n1,b\n2,c\n", "--key", "id", "--load-id", "it's ${1}", *LANDING)
    run = feed_csv(unity, "id,v,w\n2,d,7\n", "--load-id", "n2", "--schema-policy", "evolve", *LANDING)
    assert run.counts == {"read": 1, "updated": 1}
    merges = [each["sql"] for each in standin.statements() if each["sql"].startswith("MERGE")]
    assert [("`raw` WHERE _load_id" in sql, "/staged/" in sql) for sql in merges] == [(True, False)] * 2
    assert unity.rows("t") == [(1, "b", None), (2, "d", 7)]
    assert unity.rows("raw", "_load_id", "id", "v", "w") == [
        ("it's ${1}", 1, "a", None),
        ("it's ${1}", 1, "b", None),
        ("it's ${1}", 2, "c", None),
        ("n2", 2, "d", 7),
    ]


def test_a_load_id_that_is_forced_again_merges_only_its_new_rows(unity):
    feed_csv(unity, "id,v\n1,a\n1,b\n", "--key", "id", "--load-id", "n1", *LANDING)
    assert feed_csv(unity, "id,v\n1,c\n", "--load-id", "n1", "--force", *LANDING).counts == {"read": 1, "updated": 1}
    assert (unity.rows("t"), unity.rows("raw", "v")) == ([(1, "c")], [("a",), ("b",), ("c",)])


def test_a_star_gives_each_stream_its_own_landing_table_in_a_new_schema(unity, standin):
    stream = singer.schema("a", {"id": "integer", "v": "string"}, ["id"]) + singer.record("a", {"id": 1, "v": "x"})
    stream += singer.schema("a", {"id": "integer", "w": "string"}, ["id"]) + singer.record("a", {"id": 1, "w": "y"})
    stream += singer.schema("b", {"id": "integer"}) + singer.record("b", {"id": 2})
    unity.load("-", "--load-id", "n1", "--landing-table", f"{unity.schema}_raw.*", stdin=stream)
    assert (unity.rows("a"), unity.rows("b")) == ([(1, "x", "y")], [(2,)])
    raw = f"{unity.full_schema}_raw"
    assert standin.sql(f"SELECT _load_id, v, w FROM {raw}.a ORDER BY w") == [["n1", "x", None], ["n1", None, "y"]]
    assert standin.sql(f"SELECT _load_id, id FROM {raw}.b") == [["n1", "2"]]


@pytest.mark.parametrize("flags", [(), ("--key", "id")])
def test_files_in_a_volume_land_again_after_their_table_is_dropped(unity, flags):
    unity.create_volume()
    unity.stage("t/a.parquet", {"id": [1], "v": ["a"]})
    unity.stage("t/b.parquet", {"id": [1], "v": ["b"]})
    wanted = [(1, "b")] if flags else [(1, "a"), (1, "b")]
    unity.load(f"{unity.volume}/t", "--load-id", "n1", *LANDING, *flags)
    assert unity.rows("t") == wanted
    unity.drop("t")
    unity.load(f"{unity.volume}/t", "--load-id", "n2", *LANDING, *flags)
    assert unity.rows("t") == wanted
    assert unity.rows("raw", "_load_id", "v") == [("n1", "a"), ("n1", "b"), ("n2", "a"), ("n2", "b")]


def test_a_table_cannot_be_its_own_landing_table(unity):
    assert "--landing-table" in feed_csv(unity, "id\n1\n", "--landing-table", "*", code=2).stderr
    assert unity.tables() == []
