"""Every form of checkpoint is read, and the ones that lakeload writes lose nothing."""

import json
import shutil
import time
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from harness.feeding import feed_arrow, feed_csv
from harness.steps import matching, paused_load, traced_load
from harness.table_folder import (
    actions,
    alter_by_hand,
    checkpoint_versions,
    commit_by_hand,
    delete_commits_before,
    last_version,
)

EACH_COMMIT = {"delta.checkpointInterval": "1"}
TYPED_ONLY = {"delta.checkpoint.writeStatsAsStruct": "true", "delta.checkpoint.writeStatsAsJson": "false"}


def checkpoint_path(lake, version=None):
    version = checkpoint_versions(lake.path("t"))[-1] if version is None else version
    return lake.path("t") / "_delta_log" / f"{version:020}.checkpoint.parquet"


def checkpointed(lake, kind):
    """The actions of one kind in the newest checkpoint."""
    return pq.read_table(checkpoint_path(lake))[kind].drop_null().to_pylist(maps_as_pydicts="strict")


def shown(lake, *flags):
    return sorted(lake.run("show", "t", "--format", "csv", *flags).stdout.splitlines()[1:])


@pytest.fixture
def three_files(lake):
    """A table with two live files and a tombstone, whose log is the checkpoint at version 4 and that commit."""
    feed_csv(lake, "id,v\n1,old\n", "--key", "id")
    feed_csv(lake, "id,v\n2,b\n")
    alter_by_hand(lake.path("t"), EACH_COMMIT)
    feed_csv(lake, "id,v\n1,a\n")
    delete_commits_before(lake.path("t"), 4)
    return checkpoint_path(lake, 4)


def as_parts(classic, rows):
    """The metadata comes last."""
    for part, row in enumerate(reversed(range(len(rows))), 1):
        pq.write_table(rows.slice(row, 1), classic.with_suffix(f".{part:010}.{len(rows):010}.parquet"))


def as_v2(suffix, sidecars):
    def rewrite(classic, rows):
        lines = [{"checkpointMetadata": {"version": 4}}]
        if sidecars:
            is_file = pc.field("add").is_valid() | pc.field("remove").is_valid()
            files, rows = rows.filter(is_file).select(["add", "remove"]), rows.filter(~is_file)
            (classic.parent / "_sidecars").mkdir()
            for row in range(len(files)):
                pq.write_table(files.slice(row, 1), classic.parent / "_sidecars" / f"side {row}.parquet")
                folder = f"file://{classic.parent}/_sidecars/" if row == 0 else ""
                lines.append({"sidecar": {"path": f"{folder}side%20{row}.parquet", "sizeInBytes": 1}})
        if suffix.endswith(".json"):
            lines += rows.to_pylist(maps_as_pydicts="strict")
            classic.with_suffix(suffix).write_text("".join(json.dumps(line) + "\n" for line in lines))
        else:
            tables = [rows, *(pa.Table.from_pylist([line]) for line in lines)]
            pq.write_table(pa.concat_tables(tables, promote_options="default"), classic.with_suffix(suffix))

    return rewrite


FORMS = {
    "parts": as_parts,
    "v2 json": as_v2(f".{uuid.UUID(int=1)}.json", sidecars=False),
    "v2 json with sidecars": as_v2(f".{uuid.UUID(int=1)}.json", sidecars=True),
    "v2 parquet": as_v2(f".{uuid.UUID(int=1)}.parquet", sidecars=False),
    "v2 parquet with sidecars": as_v2(f".{uuid.UUID(int=1)}.parquet", sidecars=True),
    "v2 with a classic name": as_v2(".parquet", sidecars=True),
}


def reshape(classic, form):
    rows = pq.read_table(classic)
    classic.unlink()
    FORMS[form](classic, rows)


@pytest.mark.parametrize("form", FORMS)
def test_a_table_is_continued_from_each_form_of_checkpoint(lake, three_files, form):
    (tombstone,) = checkpointed(lake, "remove")
    reshape(three_files, form)
    assert shown(lake) == ["1,a", "2,b"]
    assert feed_csv(lake, "id,v\n2,b\n3,c\n").counts == {"read": 2, "inserted": 1, "skipped": 1}
    assert (checkpoint_versions(lake.path("t"))[-1], checkpointed(lake, "remove")) == (5, [tombstone])
    assert lake.rows("t") == [(1, "a"), (2, "b"), (3, "c")]


def test_a_checkpoint_that_lacks_a_part_is_passed_over(lake, three_files):
    feed_csv(lake, "id,v\n3,c\n")
    reshape(checkpoint_path(lake, 5), "parts")
    sorted(three_files.parent.glob(f"{5:020}.checkpoint.*"))[1].unlink()
    assert shown(lake) == ["1,a", "2,b", "3,c"]


def test_a_lost_sidecar_is_an_error_and_not_fewer_rows(lake, three_files):
    reshape(three_files, "v2 json with sidecars")
    (three_files.parent / "_sidecars" / "side 1.parquet").unlink()
    assert "side 1.parquet is gone" in lake.run("show", "t", code=1).stderr


def test_a_checkpoint_that_is_cut_short_is_an_error(lake, three_files):
    three_files.write_bytes(three_files.read_bytes()[:-20])
    assert f"{three_files.name} is not a whole Parquet file" in lake.run("show", "t", code=1).stderr


@pytest.mark.parametrize(
    "pointer", [None, "", '{"version":', "[]", *(json.dumps({"version": each}) for each in ("x", 3, 4, 99, 2**63))]
)
def test_the_pointer_to_the_last_checkpoint_is_only_a_hint(lake, three_files, write, pointer):
    feed_csv(lake, "id,v\n3,c\n")
    feed_csv(lake, "id,v\n4,d\n")
    (three_files.parent / f"{5:020}.json").unlink()
    path = three_files.parent / "_last_checkpoint"
    assert json.loads(path.read_text()) == {"version": 6, "size": len(pq.read_table(checkpoint_path(lake)))}
    path.unlink() if pointer is None else path.write_text(pointer)

    assert shown(lake, "--version", 4) == ["1,a", "2,b"]
    run, steps = traced_load(lake, write("t.csv", "id,v\n5,e\n"))
    assert run.table["version"] == 7
    assert matching(steps, r"_delta_log/0+[0-5]\.") == []
    assert shown(lake) == ["1,a", "2,b", "3,c", "4,d", "5,e"]


def test_a_checkpoint_is_written_when_other_writers_took_the_round_versions(lake):
    feed_csv(lake, "id\n1\n")
    while commit_by_hand(lake.path("t"), {"commitInfo": {}}) < 22:
        pass
    feed_csv(lake, "id\n2\n")
    feed_csv(lake, "id\n3\n")
    assert checkpoint_versions(lake.path("t")) == [23]


def test_a_checkpoint_keeps_live_domains_and_every_field_of_a_file(lake):
    feed_csv(lake, "id\n1\n")
    (add,) = actions(lake.path("t"), 1, "add")
    add |= {"tags": {"a": "b"}, "baseRowId": 5, "defaultRowCommitVersion": 1, "clusteringProvider": "liquid"}
    kept, dropped = ({"domain": name, "configuration": "not JSON", "removed": False} for name in ("kept", "dropped"))
    other = {"appId": "other", "version": 7, "lastUpdated": 1}
    first = [{"add": add}, {"domainMetadata": kept}, {"domainMetadata": dropped}, {"txn": other}]
    alter_by_hand(lake.path("t"), EACH_COMMIT, ["domainMetadata", "checkpointProtection"], first)
    commit_by_hand(lake.path("t"), {"domainMetadata": dropped | {"removed": True}})
    for number in (2, 3):  # The second is made from the first.
        feed_csv(lake, f"id\n{number}\n")
        delete_commits_before(lake.path("t"), last_version(lake.path("t")))
        assert add | {"dataChange": False, "deletionVector": None} in checkpointed(lake, "add")
        assert checkpointed(lake, "domainMetadata") == [kept]
        assert other in checkpointed(lake, "txn")


@pytest.mark.parametrize(
    ("retention", "hours_kept"),
    [
        (None, [1, 30]),
        ("interval 2 days", [1, 30]),
        ("INTERVAL 1 Day", [1]),
        ("1 day 7 hours", [1, 30]),
        ("interval 90 minutes", [1]),
        ("0 seconds", []),
        ("interval 1 month", [1, 30, 1000]),
    ],
)
def test_tombstones_leave_a_checkpoint_when_they_expire(lake, retention, hours_kept):
    feed_csv(lake, "id\n1\n")
    removals = [
        {"remove": {"path": str(hours), "deletionTimestamp": int(time.time() - hours * 3600) * 1000}}
        for hours in (1, 30, 1000)
    ]
    setting = {"delta.deletedFileRetentionDuration": retention} if retention else {}
    alter_by_hand(lake.path("t"), EACH_COMMIT | setting, first=removals)
    feed_csv(lake, "id\n2\n")
    assert sorted(int(removal["path"]) for removal in checkpointed(lake, "remove")) == hours_kept


def test_opening_a_table_does_not_read_its_tombstones(lake, three_files):
    footer = pq.read_metadata(three_files)
    tombstones = footer.row_group(footer.num_row_groups - 1)
    first = tombstones.column(0)
    start = first.dictionary_page_offset or first.data_page_offset
    size = sum(tombstones.column(leaf).total_compressed_size for leaf in range(footer.num_columns))
    with three_files.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * size)
    assert shown(lake) == ["1,a", "2,b"]


BOUNDED = {
    "whole": pa.array([2**53 + 1, 2**53 + 3]),
    "exact": pa.array([Decimal(f"1234567890123456789.0{last}") for last in "12"], pa.decimal128(38, 2)),
    "single": pa.array([0.05, 0.1], pa.float32()),
    "text": pa.array(['"1", \\', "x-2"]),
    "day": pa.array([date(2024, 1, 2), date(2024, 1, 3)]),
    "zoned": pa.array([1001, 2999], pa.timestamp("us", "UTC")),
    "local": pa.array([1001, 2999], pa.timestamp("us")),
}


@pytest.mark.parametrize("int96", [False, True], ids=["as written", "int96"])
def test_statistics_go_to_typed_values_and_back_with_no_change(lake, int96):
    rows = pa.table(BOUNDED)
    feed_arrow(lake, rows, "--key", "zoned")
    (add,) = actions(lake.path("t"), 1, "add")
    alter_by_hand(lake.path("t"), EACH_COMMIT | TYPED_ONLY)
    feed_arrow(lake, rows)
    (typed,) = checkpointed(lake, "add")
    assert "stats" not in typed
    for bound, row, millis in (("minValues", 0, 1), ("maxValues", 1, 2)):
        time_bound = datetime(1970, 1, 1, microsecond=1000 * millis)
        times = {"local": time_bound, "zoned": time_bound.replace(tzinfo=UTC)}
        assert typed["stats_parsed"][bound] == rows.to_pylist()[row] | times
    pq.write_table(pq.read_table(checkpoint_path(lake)), checkpoint_path(lake), use_deprecated_int96_timestamps=int96)

    alter_by_hand(lake.path("t"), EACH_COMMIT)
    assert feed_arrow(lake, rows.slice(1)).counts == {"read": 1, "skipped": 1}
    (textual,) = checkpointed(lake, "add")
    assert "stats_parsed" not in textual
    assert json.loads(textual["stats"], parse_float=Decimal) == json.loads(add["stats"], parse_float=Decimal)


def test_bounds_that_could_be_misread_are_left_out(lake):
    feed_arrow(lake, pa.table({"real": [1.0], "zoned": BOUNDED["zoned"][:1], "day": [date(1500, 1, 1)], "n": [1]}))
    (add,) = actions(lake.path("t"), 1, "add")
    bounds = {"real": "NaN", "zoned": "1970-01-01T00:00:00.001", "day": "1500-01-01", "n": 1, "dropped": 1}
    add["stats"] = json.dumps({"numRecords": 1, "minValues": bounds, "maxValues": bounds | {"n": 1.5}})
    for first, properties in (([{"add": add}], TYPED_ONLY), ([], {})):
        alter_by_hand(lake.path("t"), EACH_COMMIT | properties, first=first)
        feed_csv(lake, "n\n2\n")
    (stats,) = (json.loads(each["stats"]) for each in checkpointed(lake, "add") if each["path"] == add["path"])
    assert stats == {"numRecords": 1, "minValues": {"n": 1}, "maxValues": {}}


def test_partition_values_are_written_typed_and_read_where_there_are_no_others(lake):
    parts = pa.table(BOUNDED).drop_columns("single")
    rows = pa.concat_tables([parts.append_column("id", [[1, 2]]), pa.table({"id": [3]})], promote_options="default")
    feed_arrow(lake, rows, "--key", "id", "--partition-by", ",".join(parts.column_names))
    before = shown(lake)
    alter_by_hand(lake.path("t"), EACH_COMMIT | TYPED_ONLY)
    feed_arrow(lake, rows)
    typed = {add["stats_parsed"]["minValues"]["id"]: add["partitionValues_parsed"] for add in checkpointed(lake, "add")}
    assert typed == {row.pop("id"): row for row in rows.to_pylist()}

    table = pq.read_table(checkpoint_path(lake))
    fewer = pa.struct(field for field in table["add"].type if field.name != "partitionValues")
    table = table.set_column(table.column_names.index("add"), "add", table["add"].cast(fewer))
    pq.write_table(table, checkpoint_path(lake))
    assert shown(lake) == before


def test_typed_statistics_from_deltalake_let_a_merge_skip_files(lake, write):
    for low in (10, 20):
        write_deltalake(lake.path("t"), pa.table({"id": [low, low + 5]}), mode="append", configuration=TYPED_ONLY)
    low, high = (actions(lake.path("t"), version, "add")[0]["path"] for version in (0, 1))
    lake.delta("t").create_checkpoint()
    assert [add.get("stats") for add in checkpointed(lake, "add")] == [None, None]
    run, steps = traced_load(lake, write("t.csv", "id\n25\n"), "--key", "id")
    assert run.counts == {"read": 1, "skipped": 1}
    assert [name for name in (low, high) if matching(steps, name)] == [high]


def test_the_checkpoint_of_a_dropped_table_does_not_end_up_in_its_successor(lake, write):
    feed_csv(lake, "id\n1\n")
    alter_by_hand(lake.path("t"), EACH_COMMIT)
    with paused_load(lake, r"1:^claim .*\.checkpoint\.parquet", write("t.csv", "id\n2\n")) as resume:
        shutil.rmtree(lake.path("t"))
        feed_csv(lake, "id\n3\n")
        resume(code=None)
    assert (checkpoint_versions(lake.path("t")), shown(lake)) == ([], ["3"])
