"""What `lakeload maintain` deletes from a lake table's folder, and what it must leave."""

import json
import shutil

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness import program
from harness.feeding import feed_csv
from harness.steps import COMMIT, SEAL, paused_load
from harness.table_folder import actions, checkpoint_versions, commit_path, contents
from harness.upkeep import NO_PAST, data_files, let_days_pass, live_files, maintain, paused_maintenance, staged_files

OVERWRITE = ("--mode", "overwrite")


def overwritten_twice(lake):
    for number in (1, 2, 3):
        feed_csv(lake, f"id\n{number}\n", *OVERWRITE)
    return lake.path("t")


def commit(table, version, *lines):
    commit_path(table, version).write_text("".join(json.dumps(line) + "\n" for line in lines))


def set_properties(table, version, **properties):
    (metadata,) = actions(table, 0, "metaData")
    metadata["configuration"] |= {f"delta.{name}": value for name, value in properties.items()}
    commit(table, version, {"metaData": metadata})


def commits(table):
    return sorted(int(path.stem) for path in table.glob("_delta_log/" + "?" * 20 + ".json"))


def test_a_file_goes_a_week_after_it_left_the_table_however_old_it_is(lake):
    table = overwritten_twice(lake)
    let_days_pass(table, 8)
    feed_csv(lake, "id\n4\n")
    size = sum((table / file).stat().st_size for file in staged_files(table, 1) | staged_files(table, 2))
    report = maintain(lake)
    assert (report["deleted_files"], report["deleted_bytes"]) == (2, size)
    assert (lake.records("t", version=3), lake.records("t")) == ([{"id": 3}], [{"id": 4}])


def test_the_tables_retention_holds_and_a_shorter_one_needs_force(lake):
    table = overwritten_twice(lake)
    set_properties(table, 4, deletedFileRetentionDuration="interval 20 days")
    let_days_pass(table, 10)
    before = contents(table)
    assert "add --force" in maintain(lake, "--retain", "9d", code=1)["error"]
    assert contents(table) == before
    assert maintain(lake)["deleted_files"] == 0
    assert maintain(lake, "--retain", "9d", "--force")["deleted_files"] == 2


def test_a_longer_retention_holds_after_a_checkpoint_has_dropped_the_tombstones(lake):
    feed_csv(lake, "id\n1\n", *OVERWRITE)
    let_days_pass(lake.path("t"), 15)
    feed_csv(lake, "id\n2\n")
    let_days_pass(lake.path("t"), 10)
    for _ in range(2):
        assert maintain(lake, "--retain", "20d")["deleted_files"] == 0
    assert maintain(lake)["deleted_files"] == 1


@pytest.mark.parametrize(
    ("flags", "message"), [(("--abandoned-after", "1h"), "add --force"), (("--retain", "7"), "not a time such as")]
)
def test_a_bad_time_is_refused(lake, flags, message):
    assert message in lake.run("maintain", *flags, code=2).stderr


def test_a_retention_that_is_not_understood_is_refused(lake):
    set_properties(overwritten_twice(lake), 4, deletedFileRetentionDuration="soon")
    assert 'deletedFileRetentionDuration is "soon"' in maintain(lake, *NO_PAST, code=1)["error"]


def test_an_unknown_writer_feature_is_refused_before_any_write(lake):
    table = overwritten_twice(lake)
    commit(table, 4, {"protocol": {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["novelty"]}})
    before = contents(table)
    assert "novelty" in maintain(lake, *NO_PAST, code=1)["error"]
    assert contents(table) == before


def test_staged_changes_are_kept_for_their_own_time(lake):
    feed_csv(lake, "id,v\n1,a\n1,b\n", "--key", "id")
    table = lake.path("t")
    let_days_pass(table, 6)
    assert maintain(lake, "--retain", "0", "--force", "--abandoned-after", "0")["deleted_files"] == 0
    let_days_pass(table, 2)
    assert maintain(lake, "--retain-changes", "9d")["deleted_files"] == 0
    assert data_files(table) == live_files(lake) | staged_files(table, 1)
    assert (maintain(lake)["deleted_files"], data_files(table)) == (1, live_files(lake))


def test_a_pending_loads_files_stay_however_old_and_an_unsealed_ones_go_after_a_week(lake):
    feed_csv(lake, "id\n1\n")
    feed_csv(lake, "id\n2\n", fault=f"kill_before:1:{SEAL}", code=program.KILLED)
    feed_csv(lake, "id\n3\n", fault=f"kill_after:1:{SEAL}", code=program.KILLED)
    assert maintain(lake, *NO_PAST)["deleted_files"] == 0
    let_days_pass(lake.path("t"), 100)
    assert maintain(lake, *NO_PAST)["deleted_files"] == 1
    feed_csv(lake, "id\n4\n")
    assert lake.rows("t") == [(1,), (3,), (4,)]


def test_a_running_loads_files_stay_even_with_no_retention(lake, write):
    feed_csv(lake, "id\n1\n")
    with paused_load(lake, f"1:{SEAL}", write("t.csv", "id\n2\n")) as resume:
        assert maintain(lake, *NO_PAST)["deleted_files"] == 0
        resume()
    assert lake.rows("t") == [(1,), (2,)]


def test_only_what_a_delta_writer_could_have_left_is_deleted(lake):
    feed_csv(lake, "id\n1\n")
    table = lake.path("t")
    draft = "_delta_log/.01234567-0123-0123-0123-0123456789ab.tmp"
    left = ["a.parquet", ".a.parquet.crc", "xy/b.parquet", "_change_data/c.parquet", "_dv/deletion_vector_d.bin", draft]
    others = ["notes.txt", "_theirs/a.parquet", ".theirs/a.parquet", "metadata/v1.json", "../outside/a.parquet"]
    for name in left + others:
        (table / name).parent.mkdir(exist_ok=True)
        (table / name).touch()
    (table / "link").symlink_to("../outside")
    write_deltalake(table / "inner", pa.table({"id": [2]}))
    let_days_pass(lake.folder, 8)
    maintain(lake)
    assert [name for name in left + others if (table / name).exists()] == others
    assert (lake.rows("t"), len(data_files(table / "inner"))) == ([(1,)], 1)


def test_files_with_escaped_paths_in_partitions_that_look_hidden_are_told_apart(lake):
    for number in (1, 2):
        rows = pa.table({"id": [number], "_p": ["a b+%21"]})
        write_deltalake(lake.path("t"), rows, partition_by="_p", mode="overwrite")
    (folder,) = lake.path("t").glob("_p=*")
    (folder / "stray.parquet").touch()
    let_days_pass(lake.path("t"), 8)
    assert maintain(lake)["deleted_files"] == 2
    assert lake.rows("t") == [(2, "a b+%21")]


def test_a_deletion_vector_stays_while_a_retained_version_needs_it(lake):
    feed_csv(lake, "id,v\n" + "".join(f"{n},0\n" for n in range(20)), "--key", "id", "--deletion-vectors")
    feed_csv(lake, "id,v\n1,1\n")
    let_days_pass(lake.path("t"), 8)
    rows = lake.records("t")
    assert len(list(lake.path("t").rglob("*.bin"))) == 1
    assert (maintain(lake)["deleted_files"], lake.version("t")) == (0, 3)
    assert sorted(lake.records("t", version=2), key=str) == sorted(rows, key=str)
    maintain(lake, *NO_PAST)
    assert list(lake.path("t").rglob("*.bin")) == []


def test_a_replacement_is_refused_the_files_that_a_vacuum_is_about_to_delete(lake):
    feed_csv(lake, "id,v\n1,a\n", "--key", "id")
    feed_csv(lake, "id,v\n1,b\n", "--load-id", "b")
    with paused_maintenance(lake, r"1:^delete .*\.parquet", *NO_PAST) as resume:
        assert "vacuumed" in feed_csv(lake, "id,v\n2,c\n", "--load-id", "b", "--replace-load", code=1).stderr
        resume()
    assert lake.rows("t") == [(1, "b")]


def test_a_vacuum_spares_the_files_of_a_replacement_that_is_sealed_meanwhile(lake, write):
    feed_csv(lake, "id,v\n1,a\n", "--key", "id")
    feed_csv(lake, "id,v\n1,b\n", "--load-id", "b")
    replacement = (write("t.csv", "id,v\n2,c\n"), "--load-id", "b", "--replace-load")
    with (
        paused_maintenance(lake, "1:^put .*/vacuums/", *NO_PAST) as resume_maintenance,
        paused_load(lake, f"1:{COMMIT}", *replacement) as resume_load,
    ):
        report = resume_maintenance()
        resume_load()
    assert (report["deleted_files"], "pending" in report["notes"][0]) == (0, True)
    assert lake.rows("t") == [(1, "a"), (2, "c")]


def test_the_log_is_cut_at_the_newest_checkpoint_that_is_a_month_old(lake):
    table = overwritten_twice(lake)
    maintain(lake)
    feed_csv(lake, "id\n4\n", "--load-id", "four")
    let_days_pass(table, 29)
    feed_csv(lake, "id\n5\n")
    assert maintain(lake)["deleted_log_files"] == 0
    let_days_pass(table, 2)
    assert (maintain(lake, "--dry-run")["deleted_log_files"], commits(table)) == (3, [0, 1, 2, 3, 4, 5])
    assert (maintain(lake)["deleted_log_files"], commits(table), checkpoint_versions(table)) == (3, [3, 4, 5], [3, 5])
    assert feed_csv(lake, "id\n4\n", "--load-id", "four").table["status"] == "skipped"
    assert lake.rows("t") == [(5,)]


@pytest.mark.parametrize(
    ("properties", "days", "first"),
    [
        ({"logRetentionDuration": "interval 8 days"}, 9, 4),
        ({"logRetentionDuration": "interval 1 hours"}, 6, 0),
        ({"enableExpiredLogCleanup": "false"}, 100, 0),
    ],
)
def test_the_tables_settings_rule_its_log_but_never_cut_it_below_a_week(lake, properties, days, first):
    table = overwritten_twice(lake)
    set_properties(table, 4, **properties)
    let_days_pass(table, days)
    maintain(lake)
    assert (commits(table)[0], lake.rows("t")) == (first, [(3,)])


def test_the_log_is_not_cut_at_a_damaged_checkpoint(lake):
    table = overwritten_twice(lake)
    maintain(lake)
    let_days_pass(table, 40)
    feed_csv(lake, "id\n4\n")
    maintain(lake, "--retain-changes", "50d")
    damaged = table / "_delta_log" / f"{3:020}.checkpoint.parquet"
    damaged.write_bytes(b"PAR1")
    assert damaged.name in maintain(lake, code=1)["error"]
    assert commits(table)[0] == 0


def test_sidecars_stay_while_a_checkpoint_needs_them(lake, public_data):
    source = public_data / "delta-tables/v2-checkpoint-json"
    table = shutil.copytree(source, lake.path("t"), copy_function=shutil.copyfile)
    for path in [table, *table.rglob("*")]:
        path.chmod(0o700)
    sidecars = table / "_delta_log/_sidecars"
    needed = set(sidecars.iterdir())
    (sidecars / "unused.parquet").touch()
    let_days_pass(table, 40)
    feed_csv(lake, "id\n10\n", "--mode", "append")
    maintain(lake)
    assert (commits(table)[0], set(sidecars.iterdir()), len(lake.records("t", version=2))) == (2, needed, 10)
    let_days_pass(table, 40)
    maintain(lake)
    assert (list(sidecars.iterdir()), lake.rows("t")) == ([], [(number,) for number in range(11)])
