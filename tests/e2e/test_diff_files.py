"""--capture diff, for a file that holds the whole table each day."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from pyarrow.dataset import field

from harness.program import KILLED
from harness.steps import WRITES, each_step

DIFF = ("--capture", "diff", "--table", "stock", "--key", "sku")
MONDAY = "sku,count\na,1\nb,2\nc,3\n"
TUESDAY = "sku,count\nd,4\nb,20\na,1\n"


def live(lake):
    return [(sku, count) for sku, count, gone in lake.rows("stock", "sku", "count", "_is_deleted") if not gone]


def digest_files(lake):
    return list(lake.path("stock").glob("_lakeload/*/attached/*/*"))


def test_inserts_updates_and_deletes_are_found(lake, write):
    lake.load(write("monday.csv", MONDAY), *DIFF)
    run = lake.load(write("tuesday.csv", TUESDAY), *DIFF)
    assert run.counts == {"read": 4, "inserted": 1, "updated": 1, "deleted": 1, "skipped": 1}
    assert lake.rows("stock", "sku", "count", "_is_deleted") == [
        ("a", 1, False),
        ("b", 20, False),
        ("c", 3, True),
        ("d", 4, False),
    ]
    assert len(digest_files(lake)) == 1


def test_a_copy_with_the_same_rows_writes_no_data(lake, write):
    lake.load(write("monday.csv", MONDAY), *DIFF, "--mode", "history")
    before = lake.version("stock"), set(lake.path("stock").glob("*.parquet"))
    run = lake.load(write("tuesday.csv", "COUNT,Sku\r\n3,c\r\n1,a\r\n2,b\r\n"), *DIFF)
    assert run.counts == {"read": 3, "skipped": 3}
    assert (lake.version("stock"), set(lake.path("stock").glob("*.parquet"))) == before


def test_an_older_copy_that_was_loaded_is_not_loaded_again(lake, write):
    monday = write("monday.csv", MONDAY)
    lake.load(monday, *DIFF)
    lake.load(write("tuesday.csv", TUESDAY), *DIFF)
    assert lake.load(monday, *DIFF).table["status"] == "skipped"
    assert live(lake) == [("a", 1), ("b", 20), ("d", 4)]
    lake.load(monday, *DIFF, "--force")
    assert live(lake) == [("a", 1), ("b", 2), ("c", 3)]


def test_every_part_is_read_when_one_changes_or_goes(lake, write):
    folder = write("stock/1.csv", "sku,count\na,1\n").parent
    write("stock/2.csv", "sku,count\nb,2\n")
    third = write("stock/3.csv", "sku,count\nc,3\n")
    lake.load(folder, *DIFF)
    write("stock/2.csv", "sku,count\nb,20\n")
    assert lake.load(folder, *DIFF).counts == {"read": 3, "updated": 1, "skipped": 2}
    third.unlink()
    lake.load(folder, *DIFF)
    assert live(lake) == [("a", 1), ("b", 20)]


def test_an_append_keeps_the_changes(lake, write):
    for content in (MONDAY, TUESDAY):
        lake.load(write("stock.csv", content), *DIFF, "--mode", "append")
    assert lake.rows("stock") == [
        ("a", 1, "U"),
        ("b", 2, "U"),
        ("b", 20, "U"),
        ("c", None, "D"),
        ("c", 3, "U"),
        ("d", 4, "U"),
    ]


def test_an_overwrite_takes_every_row(lake, write):
    for content in (MONDAY, TUESDAY):
        lake.load(write("stock.csv", content), *DIFF, "--mode", "overwrite")
    assert lake.rows("stock", "sku", "count") == [("a", 1), ("b", 20), ("d", 4)]


def test_rows_that_another_load_changed_are_put_right(lake, write):
    lake.load(write("monday.csv", MONDAY), *DIFF)
    lake.load(write("patch.csv", "sku,count\na,99\nz,0\n"), "--table", "stock")
    lake.load(write("tuesday.csv", TUESDAY), *DIFF)
    assert live(lake) == [("a", 1), ("b", 20), ("d", 4)]


def test_the_first_diff_of_a_table_deletes_what_the_file_lacks(lake, write):
    lake.load(write("monday.csv", MONDAY), "--table", "stock", "--key", "sku")
    lake.load(write("tuesday.csv", TUESDAY), *DIFF)
    assert live(lake) == [("a", 1), ("b", 20), ("d", 4)]


def test_a_row_that_leaves_a_filter_is_deleted(lake, write):
    maps = ("--stream-maps", '{"stock": {"__filter__": "count < 10"}}')
    for content in (MONDAY, TUESDAY):
        lake.load(write("stock.csv", content), *DIFF, *maps)
    assert live(lake) == [("a", 1), ("d", 4)]


def test_an_empty_copy_deletes_nothing_unless_that_is_meant(lake, write):
    lake.load(write("monday.csv", MONDAY), *DIFF)
    empty = write("empty.csv", "sku,count\n")
    assert "--allow-empty" in lake.load(empty, *DIFF, code=1).stderr
    assert len(live(lake)) == 3
    assert lake.load(empty, *DIFF, "--allow-empty").counts == {"read": 3, "deleted": 3}
    lake.load(write("tuesday.csv", TUESDAY), *DIFF)
    assert live(lake) == [("a", 1), ("b", 20), ("d", 4)]


def test_a_bad_row_at_the_end_deletes_nothing(lake, write):
    lake.load(write("monday.csv", MONDAY), *DIFF)
    lake.load(write("tuesday.csv", "sku,count\na,5\nb,many\n"), *DIFF, code=1)
    assert live(lake) == [("a", 1), ("b", 2), ("c", 3)]


@pytest.mark.parametrize("is_first", [True, False])
def test_two_rows_of_one_key_are_refused_unless_they_are_alike(lake, write, is_first):
    if not is_first:
        lake.load(write("monday.csv", MONDAY), *DIFF)
    run = lake.load(write("twins.csv", "sku,count\nb,7\na,1\nb,2\n"), *DIFF, code=1)
    assert "different rows with sku b" in run.stderr
    lake.load(write("alike.csv", "sku,count\nb,2\na,1\nb,2\n"), *DIFF)
    assert live(lake) == [("a", 1), ("b", 2)]


@pytest.mark.parametrize(
    ("name", "content", "options", "code", "message"),
    [
        ("stock.csv", MONDAY, (), 2, "needs a key"),
        ("stock.csv", MONDAY, ("--mode", "append"), 2, "needs a key"),
        ("stock.csv", MONDAY, ("--mode", "append", "--key", "id"), 1, "id of default.stock is missing"),
        ("stock.csv", MONDAY, ("--key", "sku", "--order-by", "count"), 2, "Leave out --order-by"),
        ("stock.csv", MONDAY, ("--key", "sku", "--load-id", "1", "--replace-load"), 2, "cannot be replaced"),
        ("stock.csv", MONDAY + ",4\n", ("--key", "sku"), 1, "line 5"),
        ("stock.singer", '{"type": "STATE", "value": {}}', (), 2, "files of rows"),
    ],
)
def test_what_cannot_be_compared_is_refused(lake, write, name, content, options, code, message):
    assert message in lake.load(write(name, content), "--capture", "diff", *options, code=code).stderr
    assert lake.tables() == []


def test_lost_digests_name_the_remedy(lake, write):
    lake.load(write("monday.csv", MONDAY), *DIFF)
    digest_files(lake)[0].unlink()
    tuesday = write("tuesday.csv", TUESDAY)
    assert "--full-refresh" in lake.load(tuesday, *DIFF, code=1).stderr
    lake.load(tuesday, *DIFF, "--full-refresh")
    assert live(lake) == [("a", 1), ("b", 20), ("d", 4)]


def test_digests_keep_their_stored_form(lake, write):
    lake.load(write("monday.csv", "sku,count,price,day\na,1,2.50,2026-03-02\n"), *DIFF)
    assert pq.read_table(digest_files(lake)[0]).to_pylist() == [{"sku": "a", "_lakeload_digest": 8879846057477433926}]


def test_keys_of_every_type_can_be_deleted(lake, tmp_path):
    keys = {
        "tiny": pa.array([-1, 1], pa.int8()),
        "price": pa.array([Decimal("0.10"), Decimal("9" * 30)], pa.decimal128(38, 2)),
        "day": pa.array([date(1, 1, 1), None]),
        "at": pa.array([datetime(2026, 1, 1, tzinfo=UTC)] * 2, pa.timestamp("us", "UTC")),
        "local": pa.array([datetime(2026, 1, 1)] * 2, pa.timestamp("us")),
        "raw": pa.array([b"\0", b""]),
        "flag": pa.array([True, False]),
    }
    for rows, key in ((2, keys), (1, reversed(keys))):
        pq.write_table(pa.table(keys).slice(0, rows), tmp_path / "t.parquet")
        run = lake.load(tmp_path / "t.parquet", "--capture", "diff", "--deletes", "hard", "--key", ",".join(key))
    assert run.counts == {"read": 2, "deleted": 1, "skipped": 1}
    assert lake.rows("t", "tiny") == [(-1,)]


@pytest.mark.parametrize("wider", [pa.string(), pa.decimal128(30, 2)])
def test_keys_are_known_again_after_their_column_is_given_another_type(lake, write, wider):
    def load(content):
        return lake.load(write("stock.csv", content), *DIFF, "--deletes", "hard")

    load("sku,count\n1,1\n2,2\n3,3\n")
    rows = pa.Table.from_pylist(lake.records("stock"))
    write_deltalake(
        lake.delta("stock"),
        rows.set_column(0, "sku", rows["sku"].cast(wider)),
        mode="overwrite",
        schema_mode="overwrite",
    )
    assert load("sku,count\n1,1\n2,20\n").counts == {"read": 3, "updated": 1, "deleted": 1, "skipped": 1}
    assert lake.rows("stock", "count") == [(1,), (20,)]


def test_a_kill_at_any_step_leaves_each_change_once(lake, write):
    lake.load(write("monday.csv", MONDAY), *DIFF, "--mode", "append")
    tuesday, wednesday = write("tuesday.csv", TUESDAY), write("wednesday.csv", "sku,count\nb,20\nd,4\n")
    for copy, step in each_step(lake, WRITES, tuesday, *DIFF):
        copy.load(tuesday, *DIFF, fault=f"kill_after:{step}", code=KILLED)
        copy.load(tuesday, *DIFF)
        copy.load(wednesday, *DIFF)
        assert " ".join(sku + op for sku, op in copy.rows("stock", "sku", "_op")) == "aD aU bU bU cD cU dU"
        assert len(digest_files(copy)) == 1


def test_digests_that_outgrow_the_memory_give_the_same_changes(lake, tmp_path):
    generator = random.Random(6)
    rows = dict.fromkeys(range(2_000_000), 0)
    arguments = (tmp_path / "stock.parquet", *DIFF, "--mode", "append", "--memory", "64MiB")

    def load():
        pq.write_table(pa.table({"sku": list(rows), "count": list(rows.values())}), arguments[0])
        return lake.load(*arguments)

    load()
    touched = generator.sample(range(len(rows)), 3000)
    changed = dict.fromkeys([*touched[1000:], -1, -2], 1)
    rows |= changed
    for sku in touched[:1000]:
        del rows[sku]
    assert load().counts["inserted"] == 3002
    events = lake.delta("stock").to_pyarrow_dataset().to_table(filter=(field("count") == 1) | (field("_op") == "D"))
    assert {event["sku"]: event["count"] for event in events.to_pylist()} == changed | dict.fromkeys(touched[:1000])


def test_the_latest_copy_is_compared_again_after_a_replay_and_another_load(lake, write):
    lake.load(write("1.csv", "sku,count\na,1\n"), *DIFF)
    lake.load(write("2.csv", "sku,count\na,1\nb,2\n"), *DIFF, "--load-id", "n2")
    latest = write("3.csv", MONDAY)
    lake.load(latest, *DIFF)
    lake.run("replay", "stock", "--from", "n2", "--skip", "n2")
    lake.load(write("other.csv", "sku,count\na,1\n"), "--table", "stock")
    lake.load(latest, *DIFF)
    assert live(lake) == [("a", 1), ("b", 2), ("c", 3)]
    assert lake.load(latest, *DIFF).table["status"] == "skipped"


def test_the_latest_copy_is_compared_again_after_an_earlier_one_is_replaced(lake, write):
    lake.load(write("1.csv", MONDAY), *DIFF, "--load-id", "n1")
    latest = write("2.csv", TUESDAY)
    lake.load(latest, *DIFF)
    lake.load(write("other.csv", "sku,count\nz,9\n"), "--table", "stock", "--load-id", "n1", "--replace-load")
    lake.load(latest, *DIFF)
    assert live(lake) == [("a", 1), ("b", 20), ("d", 4)]


def test_a_replay_does_not_let_an_older_copy_turn_the_table_back(lake, write):
    older = write("1.csv", MONDAY)
    lake.load(older, *DIFF, "--load-id", "n1")
    lake.load(write("2.csv", TUESDAY), *DIFF)
    lake.run("replay", "stock", "--from", "n1")
    assert lake.load(older, *DIFF).table["status"] == "skipped"
    assert live(lake) == [("a", 1), ("b", 20), ("d", 4)]
