"""A load with hidden changes takes several statements. Whichever meets a fault, it counts wholly or not at all."""

import pytest
from warehouse_loads import running_load

from harness.change_model import MODES, feed_ops, live, versions

CHANGES = ("--key", "id", "--op-column", "op", "--order-by", "seq")
# The statements, in order.
COUNT, HIDE, MERGE = "^WITH ", "^INSERT INTO ", "^MERGE INTO "


def changes_to(write, key, *flags):
    """The arguments of a load with a change that alters no value and a delete, which are both hidden."""
    path = write(f"{key}/t.csv", f"op,id,seq,v\nI,{key},1,a\nU,{key},3,a\nD,{key},5,\n")
    return path, *CHANGES, "--load-id", f"n{key}", *flags


def test_a_history_lands_once_whether_replies_are_lost_or_the_run_is_killed_at_either_write(unity, standin, write):
    lost = [standin.inject("lost_reply", sql=sql) for sql in (COUNT, HIDE, MERGE)]
    run = unity.load(*changes_to(write, 0, "--mode", "history"))
    assert run.counts == {"read": 3, "inserted": 1, "updated": 1, "deleted": 1}
    assert [fault.fired() for fault in lost] == [1, 1, 1]
    for key, sql in enumerate((HIDE, MERGE), 1):
        load = changes_to(write, key)
        hold = standin.inject("hold_reply", sql=sql)
        with running_load(unity, *load):
            hold.wait_until_fired()
        hold.release()
        assert unity.load(*load).table["status"] == "skipped"
    keys = range(3)
    feed_ops(unity, " ".join(f"U,{key},2,b U,{key},6,a" for key in keys))
    spans = [(1, 2, "a"), (2, 3, "b"), (3, 5, "a"), (6, None, "a")]
    assert versions(unity) == [(key, *span) for key in keys for span in spans]


@pytest.mark.parametrize("mode", ["hard", "history"])
def test_the_hidden_changes_of_an_abandoned_load_count_for_nothing(unity, standin, write, mode):
    hold = standin.inject("hold", sql=MERGE)
    with running_load(unity, *changes_to(write, 1, *MODES[mode])):
        hold.wait_until_fired()
    assert "abandoned load n1" in unity.run("abandon", unity.name("t")).stdout
    hold.release()
    assert feed_ops(unity, "I,1,2,b", *MODES[mode]).counts == {"read": 1, "inserted": 1}
    assert live(unity) == [(1, "b")]
