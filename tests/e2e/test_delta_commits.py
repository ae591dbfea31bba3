"""Commits that lose races, and runs that are overtaken by a cleanup of the log."""

import json
import time

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness.feeding import feed_csv
from harness.steps import COMMIT, SEAL, copy_of, matching, paused_load, traced_load
from harness.table_folder import actions, alter_by_hand, commit_by_hand, commit_path, last_version

ROW_TRACKING = ["domainMetadata", "rowTracking"]
TIMESTAMPS = {"delta.enableInCommitTimestamps": "true"}


def write_and_clean_up(lake, ids, spared=()):
    """deltalake appends rows one by one. Then all that its new checkpoint stands for goes, but for some versions."""
    for number in ids:
        write_deltalake(lake.path("t"), pa.table({"id": [number], "v": ["other"]}), mode="append")
    lake.delta("t").create_checkpoint()
    kept = (*spared, last_version(lake.path("t")))
    for path in lake.path("t").glob("_delta_log/0*"):
        if int(path.name[:20]) not in kept:
            path.unlink()


def commit_versions(lake):
    return sorted(int(path.stem) for path in lake.path("t").glob("_delta_log/*.json"))


@pytest.mark.parametrize("spared", [(), (0, 1)], ids=["cleaned", "partly cleaned"])
@pytest.mark.parametrize("at", [SEAL, COMMIT], ids=["before planning", "before its claim"])
@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_a_paused_writer_misses_no_commit_and_takes_no_cleaned_up_version(lake, write, mode, at, spared):
    feed_csv(lake, "id,v\n1,first\n", "--key", "id")
    with paused_load(lake, f"1:{at}", write("t.csv", "id,v\n2,mine\n"), "--mode", mode) as resume:
        write_and_clean_up(lake, [2, 3, 4], spared)
        assert resume().table["version"] == 5
    assert commit_versions(lake) == [*spared, 4, 5]
    others = [(number, "other") for number in (2, 3, 4) if number != 2 or mode == "append"]
    assert lake.rows("t") == [(1, "first"), (2, "mine"), *others]


def test_a_paused_creator_leaves_no_first_version_in_a_cleaned_up_log(lake, write):
    path = write("t.csv", "id,v\n1,mine\n")
    with paused_load(lake, f"1:{COMMIT}", path, "--mode", "append") as resume:
        write_and_clean_up(lake, [2, 3, 4])
        resume()
    assert commit_versions(lake) == [2, 3]
    assert lake.rows("t", "id") == [(1,), (2,), (3,), (4,)]


@pytest.mark.parametrize(("spared", "code"), [((0, 1, 2, 3), 0), ((), 75)], ids=["checkpointed", "cleaned up"])
def test_a_commit_that_is_overtaken_before_it_is_confirmed_lands_once(lake, write, spared, code):
    feed_csv(lake, "id,v\n1,first\n", "--key", "id")
    path = write("t.csv", "id,v\n1,mine\n")
    log_steps = matching(traced_load(copy_of(lake), path)[1], "_delta_log")
    after_claim = log_steps.index(matching(log_steps, COMMIT)[0]) + 2
    with paused_load(lake, f"{after_claim}:_delta_log", path) as resume:
        assert commit_path(lake.path("t"), 2).exists()
        write_and_clean_up(lake, [2, 3], spared)
        resume(code)
    lake.load(path)
    assert commit_versions(lake) == [*spared, 4]
    assert lake.rows("t") == [(1, "mine"), (2, "other"), (3, "other")]


@pytest.mark.parametrize("at", [r"^open .*\.checkpoint\.parquet", r"^get .*_delta_log/0+2\.json"])
def test_a_reader_whose_files_are_cleaned_up_starts_again(lake, write, at):
    feed_csv(lake, "id,v\n1,first\n", "--key", "id")
    write_and_clean_up(lake, [])
    feed_csv(lake, "id,v\n2,second\n")
    with paused_load(lake, f"1:{at}", write("t.csv", "id,v\n3,mine\n")) as resume:
        write_and_clean_up(lake, [3, 4])
        assert resume().counts == {"read": 1, "updated": 1}
    assert lake.rows("t") == [(1, "first"), (2, "second"), (3, "mine"), (4, "other")]


def test_a_commit_that_is_missing_for_no_reason_is_an_error(lake):
    for number in (1, 2):
        feed_csv(lake, f"id\n{number}\n")
    commit_path(lake.path("t"), 1).unlink()
    assert "version 1 is missing from its log" in feed_csv(lake, "id\n3\n", code=1).stderr


def highest_row_id(number):
    settings = json.dumps({"rowIdHighWaterMark": number}, separators=(",", ":"))
    return {"domain": "delta.rowTracking", "configuration": settings, "removed": False}


@pytest.mark.parametrize(
    "action",
    [
        {"protocol": {"minWriterVersion": 2}},
        {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": [1]}},
        {"metaData": {"id": 7}},
        {"txn": {"appId": "a", "version": "1"}},
        {"protocol": {"minReaderVersion": 2**32 + 1, "minWriterVersion": 2}},
        {"add": {"path": "a.parquet"}},
        {"add": {"path": "a.parquet", "size": 2e47}},
        {"add": {"path": "a.parquet", "size": 1, "stats": {}}},
        {"add": {"path": "a.parquet", "size": 1, "partitionValues": {"p": 1}}},
        {
            "add": {
                "path": "a",
                "size": 1,
                "deletionVector": {"storageType": "i", "pathOrInlineDv": "", "sizeInBytes": ""},
            }
        },
    ],
)
def test_an_action_of_the_wrong_shape_is_an_error_that_names_its_commit(lake, action):
    feed_csv(lake, "id,v\n1,a\n", "--key", "id")
    version = commit_by_hand(lake.path("t"), action)
    assert f"{commit_path(lake.path('t'), version)} is damaged" in lake.run("show", "t", code=1).stderr


@pytest.mark.parametrize("count", ["2e31", "9223372036854775807", "1.5", '"2"'])
def test_statistics_with_a_count_that_no_file_has_are_passed_over(lake, count):
    feed_csv(lake, "id,v\n1,a\n2,b\n", "--key", "id")
    (add,) = actions(lake.path("t"), lake.version("t"), "add")
    commit_by_hand(lake.path("t"), {"add": add | {"stats": f'{{"numRecords": {count}}}'}})
    assert feed_csv(lake, "id,v\n3,c\n", "--mode", "overwrite").counts == {"read": 1, "inserted": 1, "purged": 2}


def test_row_ids_and_times_are_worked_out_again_after_a_lost_race(lake, write):
    feed_csv(lake, "id\n1\n")
    table, future = lake.path("t"), int(time.time() + 3600) * 1000
    alter_by_hand(table, TIMESTAMPS, [*ROW_TRACKING, "inCommitTimestamp"], [{"commitInfo": {"inCommitTimestamp": 1}}])
    with paused_load(lake, f"1:{COMMIT}", write("t.csv", "id\n2\n3\n")) as resume:
        commit_by_hand(table, {"commitInfo": {"inCommitTimestamp": future}}, {"domainMetadata": highest_row_id(99)})
        resume()
    feed_csv(lake, "id\n4\n")
    for version, first_id, last_id, later in ((4, 100, 101, 1), (5, 102, 102, 2)):
        (add,) = actions(table, version, "add")
        assert (add["baseRowId"], add["defaultRowCommitVersion"]) == (first_id, version)
        assert actions(table, version, "domainMetadata") == [highest_row_id(last_id)]
        info = json.loads(commit_path(table, version).read_text().splitlines()[0])["commitInfo"]
        assert (info["inCommitTimestamp"], info["tags"]) == (future + later, {"delta.rowTracking.preserved": "false"})


def test_no_row_ids_or_times_are_written_while_their_features_are_off(lake):
    feed_csv(lake, "id\n1\n")
    alter_by_hand(lake.path("t"), {"delta.rowTrackingSuspended": "true"}, [*ROW_TRACKING, "inCommitTimestamp"])
    feed_csv(lake, "id\n2\n")
    text = commit_path(lake.path("t"), 3).read_text()
    assert [word for word in ('"add"', "baseRowId", "domainMetadata", "inCommitTimestamp") if word in text] == ['"add"']
