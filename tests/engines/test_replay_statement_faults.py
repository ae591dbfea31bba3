"""A replay on a warehouse takes many statements. Whichever it is killed at, it lands whole or not at all."""

from harness.replays import feed, refusal, replay, replay_arguments


def kill_at(unity, standin, kind, sql):
    hold = standin.inject(kind, sql=sql)
    with unity.start(*replay_arguments(unity, "bad", skip=["bad"])) as process:
        try:
            hold.wait_until_fired()
        finally:
            process.kill()
    return hold


def test_a_killed_replay_is_abandoned_or_completed_and_leaves_no_scratch_table(unity, standin):
    for load_id, rows in (("n1", "1,a"), ("bad", "2,x"), ("n3", "3,c")):
        feed(unity, load_id, rows)
    hold = kill_at(unity, standin, "hold", "^INSERT OVERWRITE ")
    assert "the table is as it was" in unity.run("abandon", unity.name("t")).stdout
    hold.release()
    assert unity.rows("t", "id") == [(1,), (2,), (3,)]

    kill_at(unity, standin, "hold_reply", "^INSERT INTO .*_lakeload_replay_").release()
    assert replay(unity, "bad", skip=["bad"]).table["status"] == "skipped"
    assert (unity.rows("t", "id"), unity.tables()) == ([(1,), (3,)], ["t"])

    unity.sql(f"DELETE FROM {unity.full_name('t')} WHERE id = 1")
    assert "another writer has changed rows" in refusal(unity, "n3", skip=["n3"])
