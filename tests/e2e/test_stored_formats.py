"""Lakes that earlier releases wrote open whole and can be continued, and a newer format is refused."""

import json
import tarfile

import pytest

from harness import debezium, singer
from harness.destinations import Lake
from harness.operations import alerts, audit, status
from harness.program import ROOT
from harness.stored_lake import TAP, feed, follow, sources
from harness.table_folder import contents
from harness.target import activate, record

ARCHIVES = sorted((ROOT / "tests/stored").glob("*.tar.gz"))
assert ARCHIVES


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def lake(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return Lake(tmp_path / "lake")


def test_load_ids_and_verdicts_are_remembered(lake):
    assert [feed(lake, "appended", name, "id 11").table["status"] for name in ("n0", "n10", "n11")] == [
        "skipped",
        "skipped",
        "loaded",
    ]
    assert lake.rows("appended") == [(number,) for number in range(12)]
    assert alerts(feed(lake, "alerted", "n1", "id 1", code=3)) == ["rows"]


def test_a_file_is_known_by_its_path_and_by_its_content(lake, write):
    assert lake.load(write("filed.csv", "id\n1\n")).table["status"] == "skipped"
    with sources() as (folder, _):
        assert lake.load(folder / "filed.csv").table["status"] == "skipped"
        (folder / "filed.csv").write_text("id\n1\n10\n")
        assert "--force" in lake.load(folder / "filed.csv", code=1).stderr
    assert lake.rows("filed") == [(number,) for number in range(1, 10)]


def test_a_cursor_goes_on_from_its_mark(lake):
    with sources() as (folder, database):
        database.execute("INSERT INTO followed VALUES (4)")
        table = follow(lake, folder).table
    assert (table["read"], table["inserted"]) == (2, 1)  # The row at the mark is read again.
    assert lake.rows("followed", "id") == [(1,), (2,), (3,), (4,)]


def test_keys_deletion_vectors_and_digests_go_on(lake):
    feed(lake, "vectors", "next", "id,v 3,y")
    assert lake.rows("vectors") == [(1, "a"), (2, "x"), (3, "y"), (4, "d"), (5, "e")]
    run = feed(lake, "diffed", "next", "id,v 1,a 3,c", "--capture", "diff")
    assert (run.table["inserted"], run.table["updated"], run.table["deleted"]) == (1, 0, 1)


def test_late_changes_meet_what_was_hidden(lake):
    feed(lake, "hard", "next", "op,id,seq I,3,4 D,2,2")
    assert lake.rows("hard", "id") == [(1,)]
    feed(lake, "history", "next", "op,id,seq,v U,1,2,b")
    assert lake.rows("history", "_valid_from", "_valid_to", "v") == [(1, 2, "a"), (2, 3, "b"), (3, 5, "a")]


def test_late_changes_meet_flags_truncations_and_positions(lake):
    feed(lake, "soft", "next", "op,id,seq I,9,2 U,3,5 I,4,7")
    assert debezium.live(lake, "id", table="soft") == [(2,), (4,)]
    debezium.feed(lake, [debezium.update(at, debezium.row(key, "x")) for key, at in ((1, 2), (2, 4))])
    assert debezium.live(lake) == [(1, "x")]


def test_a_tap_gets_its_state_and_its_versions_go_on(lake):
    assert lake.load("-", "--load-id", "n2", stdin=TAP + singer.state({"at": 9})).loads[0]["state"] == {"at": 2}
    lake.load("-", "--add-record-metadata", stdin=TAP + record({"id": 3}, 3, "tap") + activate(3, "tap"))
    assert [row["id"] for row in lake.records("tap") if not row["_sdc_deleted_at"]] == [3]


def test_a_load_that_a_replay_left_out_stays_out(lake):
    lake.run("replay", "replayed", "--from", "n1", "--skip", "n3")
    assert lake.rows("replayed") == [(1,)]


def test_a_replay_goes_by_a_loads_replacement(lake):
    feed(lake, "replaced", "n2", "id 2")
    lake.run("replay", "replaced", "--from", "n1", "--skip", "n2")
    assert lake.rows("replaced") == [(1,)]


def test_a_sealed_load_is_completed_with_its_rejects_and_its_audit_row(lake):
    assert status(lake)["pending"]["state"] == "pending"
    feed(lake, "pending", "next", "id 3")
    assert (lake.rows("pending"), lake.rows("pending_rejects", "raw")) == ([(1,), (2,), (3,)], [("x",)])
    rows = audit(lake, "table_name", "load_id", "rows_rejected")
    assert [row[1:] for row in rows if row[0] == "default.pending"] == [("n1", 0), ("n2", 1), ("next", 0)]


def test_maintenance_changes_no_row(lake):
    before = {table: lake.rows(table) for table in lake.tables()}
    lake.run("maintain")
    assert {table: lake.rows(table) for table in lake.tables()} == before


@pytest.mark.parametrize("record_name", ["*01.json", "*01.done.json"])
def test_a_newer_format_is_refused(lake, record_name):
    (path,) = lake.path("hard").glob(f"_lakeload/*/{record_name}")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    before = contents(lake.folder)
    assert "Upgrade lakeload" in feed(lake, "hard", "next", "op,id,seq I,9,9", code=1).stderr
    assert contents(lake.folder) == before


def test_a_newer_checkpoint_of_a_capture_is_refused(lake):
    (path,) = lake.path("followed").glob("_lakeload/*/*01.json")
    manifest = json.loads(path.read_text())
    manifest["checkpoint"]["value"] = json.dumps(json.loads(manifest["checkpoint"]["value"]) | {"format": 99})
    path.write_text(json.dumps(manifest))
    with sources() as (folder, _):
        assert "written by a newer lakeload" in follow(lake, folder, code=1).stderr
