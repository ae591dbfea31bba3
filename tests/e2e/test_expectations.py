"""A load that has landed but is not what was expected exits 3, and calls the webhook."""

import itertools
import socket
import time

import pytest

from harness import program, singer
from harness.following import following, following_pipeline
from harness.operations import WEEK_HOURS, alerts, audit, let_hours_pass, status
from harness.pipelines import numbered, sqlite_script
from harness.program import KILLED
from harness.servers import reserved_port
from harness.steps import WRITES, each_step
from harness.target import Target

# A zone in which it is noon, so that no test meets midnight.
NOON = {"TZ": f"NOON{time.gmtime().tm_hour - 12:+d}"}


@pytest.fixture
def feed(lake, write):
    """Loads so many rows that the table has never had."""
    ids = itertools.count()

    def load(rows, *flags, code=0):
        text = "id\n" + "".join(f"{next(ids)}\n" for _ in range(rows))
        return lake.load(write("t.csv", text), "--key", "id", "--types", "id=bigint", *flags, code=code, env=NOON)

    return load


def test_too_few_rows_land_all_the_same(lake, feed):
    assert alerts(feed(3, "--expect-rows", 3)) == []
    run = feed(2, "--expect-rows", 3, code=3)
    assert (alerts(run), run.table["status"], len(lake.rows("t"))) == (["rows"], "loaded", 5)
    assert "error: default.t: the run brought 2 rows, fewer than --expect-rows 3" in run.stderr


def test_a_load_that_changes_nothing_warns_or_fails(lake, write):
    assert "warning" not in lake.load(write("a/t.csv", "id\n1\n"), "--key", "id").stderr
    assert "the load read 1 row and changed none" in lake.load(write("b/t.csv", "id\n1\n")).stderr
    run = lake.load(write("c/t.csv", "id\n1\n"), "--expect-change", code=3)
    assert alerts(run) == ["change"] and "warning" not in run.stderr


def test_yesterdays_file_is_no_news(lake, write):
    path = write("t.csv", "id\n1\n")
    lake.load(path, "--expect-change")
    assert "warning" not in lake.load(path).stderr
    assert alerts(lake.load(path, "--expect-change", "--expect-rows", 1, code=3)) == ["rows", "change"]
    assert audit(lake, "status")[-1] == ("skipped",) and "changed no row" in audit(lake)[-1]["alerts"]


@pytest.mark.parametrize("table", [None, "default.t"])
def test_an_input_with_nothing_in_it_is_judged_too(lake, table):
    run = lake.load("-", "--expect-rows", 1, *(["--table", table] if table else []), code=3)
    assert (alerts(run), run.table["table"]) == (["rows"], table)


def test_a_tap_is_judged_by_its_whole_run_and_gets_its_state(lake, tmp_path):
    stream = singer.schema("t", {"id": "integer"}, ["id"]) + singer.schema("quiet", {"id": "integer"})
    stream += "".join(singer.record("t", {"id": number}) + singer.state({"at": number}) for number in range(3))
    target = Target(lake, tmp_path, batch_size_rows=1)
    target(stream, streams={"t": {"expect_rows": 3}})
    assert lake.version("t") == 3
    run = target(stream, streams={"t": {"expect_rows": 3}, "quiet": {"expect_change": True}}, code=3)
    assert run.stdout.splitlines()[-1].replace(" ", "") == '{"at":2}'
    assert "default.quiet: the run changed no row" in run.stderr and "default.t: the run brought" not in run.stderr


@pytest.mark.parametrize(("factor", "code"), [(2, 0), (2.5, 0), ("2.5", 0), (0.5, 2)])
def test_the_targets_volume_factor_may_be_a_fraction(lake, tmp_path, factor, code):
    stream = singer.schema("t", {"id": "integer"}) + singer.record("t", {"id": 1})
    Target(lake, tmp_path)(stream, expect_volume=factor, code=code)
    assert lake.tables() == (["t"] if code == 0 else [])


def test_freshness_counts_from_the_last_change_not_the_last_load(lake, write):
    lake.load(write("a/t.csv", "id\n1\n"), "--key", "id", "--expect-fresh", "26h")
    let_hours_pass(lake, 25)
    lake.load(write("b/t.csv", "id\n1\n"), "--expect-fresh", "26h")
    let_hours_pass(lake, 2)
    run = lake.load(write("c/t.csv", "id\n1\n"), "--expect-fresh", "26h", code=3)
    assert alerts(run) == ["fresh"] and "no row has changed for 27h" in run.stderr
    lake.load(write("d/t.csv", "id\n2\n"), "--expect-fresh", "26h")


def weeks_of(lake, feed, *weeks):
    """A large first load, and then for each week today's volume and, if there is one, tomorrow's."""
    feed(500)
    let_hours_pass(lake, WEEK_HOURS)
    for today, *tomorrow in weeks:
        feed(today)
        let_hours_pass(lake, 24)
        for volume in tomorrow:
            feed(volume)
        let_hours_pass(lake, WEEK_HOURS - 24)


@pytest.mark.parametrize(("rows", "expected"), [(0, ["volume"]), (9, ["volume"]), (10, []), (90, []), (91, ["volume"])])
@pytest.mark.parametrize("minutes_late", [-40, 40])
def test_volume_is_held_against_the_same_weekday(lake, feed, rows, expected, minutes_late):
    weeks_of(lake, feed, (28, 1000), (30, 1000), (200, 1000))
    let_hours_pass(lake, minutes_late / 60)
    run = feed(rows, "--expect-volume", 3, code=3 if expected else 0)
    assert alerts(run) == expected
    weekday = time.strftime("%A", time.gmtime())
    assert (f"the last 3 {weekday}s had a median of 30" in run.stderr) == bool(expected)


def test_nothing_is_usual_on_a_quiet_weekday_and_unknown_before_three_weeks(lake, feed):
    weeks_of(lake, feed, (0, 30), (0, 30), (0, 30))
    feed(0, "--expect-volume", 3)
    lake.drop("t")
    weeks_of(lake, feed, (30,), (30,))
    feed(0, "--expect-volume", 3)


def test_a_day_of_several_runs_is_compared_so_far_and_a_rerun_is_no_anomaly(lake, feed):
    feed(500)
    let_hours_pass(lake, WEEK_HOURS)
    for _ in range(3):
        feed(10)
        let_hours_pass(lake, 6)
        feed(300)
        let_hours_pass(lake, WEEK_HOURS - 6)
    assert alerts(feed(0, "--expect-volume", 2, code=3)) == ["volume"]
    feed(10, "--expect-volume", 2)
    feed(0, "--expect-volume", 2)


@pytest.mark.parametrize("damage", [None, "{", '{"format": 1}'])
def test_the_history_is_made_again_from_the_ledger(lake, feed, damage):
    weeks_of(lake, feed, (30,), (30,), (30,))
    (summary,) = lake.path("t").glob("_lakeload/*/activity.json")
    summary.write_text(damage) if damage else summary.unlink()
    assert alerts(feed(1, "--expect-volume", 3, code=3)) == ["volume"]
    assert len(audit(lake)) == 5


def test_a_repeated_load_id_ends_as_it_did_whatever_is_expected_now(lake, write, webhook):
    good, bad = write("a/t.csv", "id\n1\n2\n"), write("b/t.csv", "id\n3\n")
    lake.load(good, "--load-id", "good", "--expect-rows", 2)
    lake.load(bad, "--load-id", "bad", "--expect-rows", 2, code=3)
    let_hours_pass(lake, 100)
    strict = "--expect-rows", 9, "--expect-change", "--expect-fresh", "1h", "--webhook", webhook.url
    assert "warning" not in lake.load(good, "--load-id", "good", *strict).stderr
    assert alerts(lake.load(bad, "--load-id", "bad", "--webhook", webhook.url, code=3)) == ["rows"]
    assert (webhook.posts, len(audit(lake))) == ([], 2)


def test_a_series_gets_over_a_bad_load_and_notices_that_no_folder_comes(lake, write):
    flags = "--expect-rows", 2, "--expect-fresh", "26h"
    series = write("t/load_id=1/part.csv", "id\n1\n").parents[1]
    write("t/load_id=2/part.csv", "id\n2\n3\n")
    assert alerts(lake.load(series, *flags, code=3)) == ["rows"]
    assert status(lake)["t"]["state"] == "alert"
    lake.load(series, *flags)
    let_hours_pass(lake, 27)
    assert alerts(lake.load(series, *flags, code=3)) == ["fresh"]


@pytest.mark.parametrize("load_id", [[], ["--load-id", "n2"]])
@pytest.mark.parametrize(("least", "code"), [(2, 0), (3, 3)])
def test_a_killed_run_is_judged_by_its_rerun(lake, write, load_id, least, code):
    lake.load(write("a/t.csv", "id\n1\n"))
    arguments = write("b/t.csv", "id\n2\n3\n"), *load_id, "--expect-rows", least
    for trial, at in each_step(lake, WRITES, *arguments, code=code):
        trial.load(*arguments, fault=f"kill_before:{at}", code=KILLED)
        run = trial.load(*arguments, code=code)
        assert ("brought 2 rows" in run.stderr) == (code == 3)


def test_in_a_pipeline_each_table_has_its_own_and_a_failure_outranks_them(lake, write, tmp_path, webhook):
    database = sqlite_script(tmp_path / "shop.db", numbered("a", "b"))
    text = f"source: sqlite:{database}\nwebhook: ${{HOOK}}\ntables:\n- {{source_table: a, expect_rows: 2}}\n- b\n"
    lake.run("run", write("p.yml", text), env={"HOOK": webhook.url}, code=3)
    assert [[table["table"] for table in post["tables"]] for post in webhook.posts] == [["default.a"]]
    broken = write("c.csv", "id\n1,2\n")
    lake.run("run", write("p.yml", f"{text}- source: {broken}\n"), env={"HOOK": webhook.url}, code=1)
    assert sorted(post["event"] for post in webhook.posts[1:]) == ["expectation_failed", "load_failed"]


def test_the_post_has_the_report_and_text_that_stays_text(lake, write, webhook):
    run = lake.load(
        write("t.csv", "id\n<!channel>\n"), "--types", "id=int", env={"LAKELOAD_WEBHOOK": webhook.url}, code=1
    )
    (post,) = webhook.posts
    assert (post["tables"], post["error"]) == (run.loads[0]["tables"], run.loads[0]["error"])
    assert post["text"].startswith("lakeload: load failed\n") and "&lt;!channel&gt;" in post["text"]


def test_a_webhook_in_trouble_is_tried_again_and_never_changes_the_exit_code(feed, webhook):
    webhook.statuses = [503, 200, 404]
    assert "warning" not in feed(1, "--expect-rows", 2, "--webhook", webhook.url, code=3).stderr
    assert "HTTP 404" in feed(1, "--expect-rows", 2, "--webhook", webhook.url, code=3).stderr
    assert len(webhook.posts) == 3
    with reserved_port() as port:
        run = feed(1, "--expect-rows", 2, "--webhook", f"http://127.0.0.1:{port}/hook", code=3)
    assert "the webhook did not take the alert" in run.stderr


@pytest.mark.parametrize(
    ("flag", "value", "reason"),
    [
        ("--expect-rows", "0", "above zero"),
        ("--expect-fresh", "26", "not a time"),
        ("--expect-volume", "0.5", "above 1"),
        ("--max-delete", "0.5", "such as 10%"),
        ("--webhook", "hooks.example/x", "https://"),
    ],
)
def test_a_value_that_makes_no_sense_is_refused_before_the_load(lake, feed, flag, value, reason):
    assert reason in feed(1, flag, value, code=2).stderr
    assert not lake.folder.exists()


def test_a_polled_follower_alerts_once_while_a_table_is_stale(lake, write, tmp_path, webhook):
    database = sqlite_script(tmp_path / "shop.db", numbered("a"))
    pipeline = write(
        "p.yml", f"source: sqlite:{database}\ncommit_seconds: 1\ndefaults: {{capture: diff}}\ntables: [a]\n"
    )
    with following_pipeline(
        lake, pipeline, "--expect-fresh", "2s", "--expect-change", "--webhook", webhook.url
    ) as follower:
        follower.wait_until(lambda: webhook.posts, "the alert")
        polls = len(status(lake)["a"]["recent_changes"])
        follower.wait_until(lambda: len(status(lake)["a"]["recent_changes"]) >= polls + 2, "two more polls")
        assert len(webhook.posts) == 1
        sqlite_script(database, "INSERT INTO a VALUES (2, 'b')")
        follower.wait_until(lambda: len(webhook.posts) == 2, "the table to go stale again")
        assert alerts(follower.stop(code=3)) == ["fresh", "fresh"]


def test_a_followed_log_notices_silence(lake, database, webhook):
    database.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    source = database.url, "--source-table", "t", "--capture", "log", "--commit-seconds", 1
    with following(lake, *source, "--expect-fresh", "3s", "--webhook", webhook.url) as follower:
        follower.wait_until(lambda: webhook.posts, "the alert")
        assert alerts(follower.stop(code=3)) == ["fresh"]


def test_another_file_gets_no_credit_for_a_killed_run(lake, write):
    lake.load(write("a/t.csv", "id\n1\n2\n"), "--expect-rows", 2, fault="kill_before:1:^put .*activity", code=KILLED)
    assert alerts(lake.load(write("b/t.csv", "id\n3\n"), "--expect-rows", 2, code=3)) == ["rows"]


@pytest.mark.parametrize(("hours", "code"), [(1, 0), (24, 3)])
def test_a_tap_that_failed_counts_for_its_rerun_but_not_for_tomorrow(lake, tmp_path, hours, code):
    target = Target(lake, tmp_path, batch_size_rows=1, expect_rows=1)
    header = singer.schema("t", {"id": "integer"})
    with target.pipe() as pipe:
        pipe.send(header + singer.record("t", {"id": 1}) + singer.state({"at": 1}))
        pipe.next_state()
        pipe.close("broken\n", code=1)
    let_hours_pass(lake, hours)
    target(header, code=code)


def test_a_job_that_has_lost_its_settings_calls_the_webhook(write, webhook):
    env = {"LAKELOAD_WEBHOOK": webhook.url}
    program.run("run", write("p.yml", "dest: ${NO_SUCH_VARIABLE}\n"), env=env, code=2)
    program.run("load", write("t.csv", "id\n1\n"), "--dest", "databricks:///main", env=env, code=2)
    assert [post["event"] for post in webhook.posts] == ["load_failed"] * 2


def test_a_webhook_that_never_answers_is_given_up_on(lake, feed):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        run = feed(1, "--expect-rows", 2, "--webhook", f"http://127.0.0.1:{silent.getsockname()[1]}/", code=3)
    assert "timed out after 10" in run.stderr and len(audit(lake)) == 1
