"""The audit table has one truthful row for each table and load, and for each run that made none."""

import json
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness import program, singer
from harness.following import following_pipeline
from harness.operations import audit, status
from harness.pipelines import numbered, sqlite_script
from harness.program import KILLED
from harness.steps import COMMIT, WRITES, each_step
from harness.table_folder import contents
from harness.target import Target

AUDITED = "--audit-schema", "lakeload"  # The harness leaves a run with faults unaudited unless it asks.


def test_a_load_is_recorded_with_all_that_it_did(lake, write):
    before = datetime.now(UTC) - timedelta(milliseconds=1)
    lake.load(write("t.csv", "id,v\n1,a\n2,b\n"), "--key", "id", "--load-id", "first")
    lake.load(
        write("t.csv", "id,v,w\n2,x,5\n2,y,6\n3,z,7\n"), "--schema-policy", "evolve", "--pipeline-name", "it's mine"
    )
    first, second = audit(lake)
    assert before <= first["started_at"] <= first["finished_at"] <= second["started_at"] <= datetime.now(UTC)
    (manifest,) = lake.path("t").glob("_lakeload/*/*02.json")
    staged = [lake.path("t") / file["path"] for file in json.loads(manifest.read_text())["files"]]
    assert {name: value for name, value in second.items() if value and not name.endswith(("_at", "_id"))} == {
        "pipeline": "it's mine",
        "table_name": "default.t",
        "status": "loaded",
        "mode": "upsert",
        "rows_read": 3,
        "rows_inserted": 1,
        "rows_updated": 1,
        "rows_skipped": 1,
        "bytes": sum(path.stat().st_size for path in staged),
        "table_version": 2,
        "schema_changes": "added w bigint",
    }
    assert (first["pipeline"], first["load_id"], first["schema_changes"]) == (
        "load",
        "first",
        "added id bigint, v string",
    )


def test_a_tap_is_recorded_by_table_in_one_commit_with_its_state_but_no_credential(lake, tmp_path):
    stream = "".join(singer.schema(name, {"id": "integer"}) + singer.record(name, {"id": 1}) for name in "ab")
    hidden = {"refresh_token": {"value": "a"}, "Password": 123, "authorization": "b", "own": '{"token": "c"}'}
    Target(lake, tmp_path)(stream + singer.state({"at": 7} | hidden))
    rows = audit(lake, "pipeline", "table_name", "rows_inserted", "checkpoint")
    assert [(*row[:3], json.loads(row[3])) for row in sorted(rows)] == [
        ("singer", f"default.{name}", 1, {"at": 7} | dict.fromkeys(hidden, "***")) for name in "ab"
    ]
    assert lake.version("lakeload.audit") == 1


def test_runs_that_load_nothing_are_recorded_but_a_repeated_load_id_is_not(lake, write):
    path = write("t.csv", "id\n1\n")
    lake.load(path)
    lake.load(path)
    lake.load(write("t2.csv", "id\n2\nx\n"), "--table", "t", code=1)
    lake.load(path.with_name("absent.csv"), "--table", "t", code=2)
    lake.load("-")
    for _ in range(2):
        lake.load(write("t3.csv", "id\n3\n"), "--table", "t", "--load-id", "n")
    before = contents(lake.folder, with_accounts=True)
    lake.load(path, "--dry-run", "--force")
    assert contents(lake.folder, with_accounts=True) == before
    rows = audit(lake)
    assert [(row["table_name"], row["status"], row["rows_inserted"]) for row in rows] == [
        ("default.t", "loaded", 1),
        ("default.t", "skipped", 0),
        ("default.t", "failed", 0),
        ("default.t", "failed", 0),
        (None, "empty", 0),
        ("default.t", "loaded", 1),
    ]
    assert "already loaded" in rows[1]["note"]
    assert "line 3" in rows[2]["error"] and "absent.csv" in rows[3]["error"]


def test_a_mistyped_command_leaves_nothing_at_a_new_place(lake, tmp_path):
    lake.load(tmp_path / "absent.csv", code=2)
    assert not lake.folder.exists()


def test_a_pipeline_records_each_table_under_its_name_also_when_the_source_is_gone(lake, write, tmp_path):
    database = sqlite_script(tmp_path / "shop.db", numbered("a", "b"))
    pipeline = write("nightly.yml", f"source: sqlite:{database}\ntables: [a, b]\n")
    lake.run("run", pipeline)
    database.write_text("no database at all, but long enough to be read as one")
    assert lake.run("run", pipeline, code=None).code in (1, 2)
    assert sorted(audit(lake, "pipeline", "table_name", "status")) == [
        ("nightly", f"default.{name}", end) for name in "ab" for end in ("failed", "loaded")
    ]


@pytest.mark.parametrize(("flags", "env"), [(["--no-audit"], {}), ([], {"LAKELOAD_AUDIT": "off"})])
def test_it_can_be_turned_off_and_those_loads_are_never_recorded(lake, write, flags, env):
    lake.load(write("t.csv", "id\n1\n"), *flags, env=env)
    assert [path.name for path in lake.folder.iterdir()] == ["default"]
    lake.load(write("u.csv", "id\n2\n"), "--table", "t", "--load-id", "n2", "--audit-schema", "Ops", env=env)
    assert audit(lake, "load_id", table="ops.audit") == [("n2",)]


def test_the_target_takes_these_as_settings(lake, tmp_path):
    target, stream = Target(lake, tmp_path), singer.schema("t", {"id": "integer"}) + singer.record("t", {"id": 1})
    target(stream, audit=False)
    target(stream, audit_schema="ops", pipeline_name="crm")
    assert audit(lake, "pipeline", table="ops.audit") == [("crm",)]
    assert not (lake.folder / "lakeload").exists()


def test_another_table_in_its_place_is_left_alone_with_one_warning_and_the_rows_come_later(lake, write):
    write_deltalake(lake.path("lakeload.audit"), pa.table({"mine": [1]}))
    for number in (1, 2):
        write(f"t/load_id={number}/part.csv", f"id\n{number}\n")
    run = lake.load(write("t/load_id=3/part.csv", "id\n3\n").parents[1])
    assert run.stderr.count("warning:") == run.stderr.count("the audit table lakeload.audit is not written") == 1
    assert (lake.rows("t"), lake.rows("lakeload.audit")) == ([(1,), (2,), (3,)], [(1,)])

    lake.drop("lakeload.audit")
    lake.load(write("t/load_id=4/part.csv", "id\n4\n").parents[1])
    assert audit(lake, "load_id") == [("1",), ("2",), ("3",), ("4",)]


@pytest.mark.parametrize("action", ["kill_before", "kill_after", "fail_after", "lose_reply"])
def test_whatever_step_is_interrupted_a_load_gets_exactly_one_row(lake, write, action):
    lake.load(write("t.csv", "id\n1\n"), "--key", "id", "--load-id", "n1")
    arguments = write("t.csv", "id\n1\n2\n"), "--load-id", "n2", *AUDITED
    for trial, at in each_step(lake, "^claim " if action == "lose_reply" else WRITES, *arguments):
        trial.load(*arguments, fault=f"{action}:{at}", code=KILLED if action.startswith("kill") else None)
        trial.load(*arguments)
        landed = [row for row in audit(trial, "load_id", "status", "rows_read", "rows_inserted") if row[1] != "failed"]
        assert landed == [("n1", "loaded", 1, 1), ("n2", "loaded", 2, 1)]


def test_an_abandoned_load_is_recorded(lake, write):
    lake.load(write("a.csv", "id\n1\n"), "--table", "t", "--load-id", "n1")
    lake.load(
        write("b.csv", "id\n2\n"), "--table", "t", "--load-id", "n2", *AUDITED, fault=f"fail_before:1:{COMMIT}", code=1
    )
    lake.run("abandon", "t")
    assert ("abandoned",) in audit(lake, "status") and status(lake)["t"]["state"] == "ok"
    lake.load(write("c.csv", "id\n3\n"), "--table", "t", "--load-id", "n3")
    assert sorted(audit(lake, "load_id", "status", "rows_inserted")) == [
        ("n1", "loaded", 1),
        ("n2", "abandoned", 0),
        ("n2", "failed", 0),
        ("n3", "loaded", 1),
    ]


def test_runs_side_by_side_lose_no_row_and_the_table_compacts_itself(lake, write):
    def start(runner):
        for number in range(30):
            folder = write(f"{runner}/load_id={runner}{number}/part.csv", f"id\n{number}\n").parents[1]
        return lake.start_load(folder, "--table", "shared" if runner in "ab" else runner)

    for process in [start(runner) for runner in "abcd"]:
        assert "warning" not in program.finish(process).stderr
    assert sorted(audit(lake, "load_id")) == sorted((f"{runner}{number}",) for runner in "abcd" for number in range(30))
    assert len(lake.delta("lakeload.audit").file_uris()) < 100


def test_a_follower_records_its_start_and_its_changes_but_not_each_poll(lake, write, tmp_path):
    database = sqlite_script(tmp_path / "shop.db", numbered("a"))
    pipeline = write(
        "p.yml", f"source: sqlite:{database}\ncommit_seconds: 1\ndefaults: {{capture: diff}}\ntables: [a]\n"
    )

    def polls():
        paths = lake.path("a").glob("_lakeload/*/activity.json")
        return sum(len(json.loads(path.read_text())["recent_changes"]) for path in paths)

    with following_pipeline(lake, pipeline) as follower:
        follower.wait_until(lambda: polls() >= 3, "three polls")
        sqlite_script(database, "INSERT INTO a VALUES (2, 'b')")
        follower.wait_until(lambda: len(follower.so_far().loads) == 2, "the change")
        follower.stop()
    assert audit(lake, "status", "rows_inserted") == [("loaded", 1), ("loaded", 1)]


def test_the_audit_table_cannot_be_loaded(lake, write):
    lake.load(write("t.csv", "id\n1\n"))
    assert (
        "is the audit table"
        in lake.load(write("t.csv", "id\n1\n"), "--table", "lakeload.audit", "--mode", "overwrite", code=2).stderr
    )
    assert audit(lake, "status") == [("loaded",), ("failed",)]
