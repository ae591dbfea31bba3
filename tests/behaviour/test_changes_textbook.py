"""The deliveries that the textbook MERGE gets wrong.

In a delivery `/` separates loads, and `U@5.2` is an update at second 5 with the sequence number 2. A change's name is
its own spelling. The deliveries are keys of one table, since a load takes seconds on a warehouse.
"""

import re

import pytest

from harness.change_model import MARKER, Change, at, feed_changes, feed_ops, live
from harness.feeding import feed_csv

DELIVERIES = [
    "D@2 / I@1",
    "D@2 / U@1",
    "I@1 D@2 / I@1",
    "U@5.2 / U@5.1",
    "I@1 / D@5.2 / U@5.1",
    "I@5.2 / D@5.1",
    "I@1 / D@2 / I@3",
    "I@1 / U@2 D@3",
    "I@1 / U@2 / D@3",
    "I@1 D@2",
    "I@1 / D@2",
]


def changes_of_load(number):
    for key, delivery in enumerate(DELIVERIES):
        for load in delivery.split("/")[number : number + 1]:
            for spelling, op, second, seq in re.findall(r"((\w)@(\d)\.?(\d?))", load):
                yield Change(op, key, at(int(second)), int(seq or 0), None if op == "D" else spelling)


@pytest.fixture(scope="module")
def loaded():
    return {}


@pytest.fixture(params=["soft", "hard"])
def deletes(request):
    return request.param


@pytest.fixture
def outcome(dest, deletes, loaded):
    """For each delivery, its rows as (name, second, seq) and, with soft deletes, `_is_deleted` and `_deleted_at`."""
    if deletes not in loaded:
        for number in range(3):
            feed_changes(dest, list(changes_of_load(number)), "--deletes", deletes)
        rows = dest.rows("t", "id", "name", "ts", "seq", *["_is_deleted", "_deleted_at"] * (deletes == "soft"))
        loaded[deletes] = {
            delivery: [row[1:] for row in rows if row[0] == key] for key, delivery in enumerate(DELIVERIES)
        }
    return loaded[deletes]


def alive(deletes, name, second, seq=0):
    return [(name, at(second), seq, False, None) if deletes == "soft" else (name, at(second), seq)]


def gone(deletes, name, second, seq=0):
    return [(name, at(second), seq, True, at(second))] if deletes == "soft" else []


def test_a_delete_that_overtakes_its_insert_or_update_wins(outcome, deletes):
    assert outcome["D@2 / I@1"] == outcome["D@2 / U@1"] == gone(deletes, None, 2)


def test_an_insert_that_is_delivered_again_after_its_delete_stays_deleted(outcome, deletes):
    assert outcome["I@1 D@2 / I@1"] == gone(deletes, "I@1", 2)


def test_of_two_updates_in_one_second_the_higher_sequence_number_wins_across_loads(outcome, deletes):
    assert outcome["U@5.2 / U@5.1"] == alive(deletes, "U@5.2", 5, 2)


def test_a_late_update_in_the_second_of_the_delete_does_not_revive_the_row(outcome, deletes):
    assert outcome["I@1 / D@5.2 / U@5.1"] == gone(deletes, "I@1", 5, 2)


def test_a_late_delete_does_not_remove_the_key_that_was_made_again(outcome, deletes):
    assert outcome["I@5.2 / D@5.1"] == alive(deletes, "I@5.2", 5, 2)


def test_a_key_that_is_inserted_again_has_no_time_of_deletion(outcome, deletes):
    assert outcome["I@1 / D@2 / I@3"] == alive(deletes, "I@3", 3)


def test_a_deleted_rows_values_do_not_depend_on_the_batching(outcome, deletes):
    assert outcome["I@1 / U@2 D@3"] == outcome["I@1 / U@2 / D@3"] == gone(deletes, "U@2", 3)


def test_an_insert_and_its_delete_leave_the_same_in_one_load_or_two(outcome, deletes):
    assert outcome["I@1 D@2"] == outcome["I@1 / D@2"] == gone(deletes, "I@1", 2)


def test_a_later_change_with_an_earlier_timestamp_wins_when_the_sequence_is_the_order(dest):
    feed_ops(dest, "I,1,1,first,2024-01-01T00:00:09Z", header="op,id,seq,v,ts")
    feed_ops(dest, "U,1,2,later,2024-01-01T00:00:05Z", header="op,id,seq,v,ts")
    assert dest.rows("t", "v", "ts") == [("later", at(5))]


@pytest.mark.parametrize(("row", "column"), [("U,2,,b", "seq"), ("D,2,,", "seq"), ("U,,2,b", "id"), ("D,,2,", "id")])
def test_a_change_with_a_null_position_or_key_is_refused_at_its_line(dest, write, row, column):
    path = write("t.csv", f"op,id,seq,v\nI,1,1,a\n{row}\n")
    error = dest.load(path, "--key", "id", "--op-column", "op", "--order-by", "seq", code=1).table["error"]
    assert "t.csv, line 3" in error
    assert re.search(rf"\b{column}\b", error)
    assert dest.tables() == []


def test_a_changed_key_an_unchanged_value_and_a_truncation_each_take_effect(dest):
    feed_ops(dest, "I,1,1,truncated I,2,5,moved I,3,5,large", "--unchanged-marker", MARKER)
    run = feed_csv(dest, f"op,id,seq,v\nT,,3,\nD,2,6,\nI,20,6,moved\nU,3,7,{MARKER}\n")
    assert live(dest, "id", "seq", "v") == [(3, 7, "large"), (20, 6, "moved")]
    assert [run.table[count] for count in ("inserted", "updated", "deleted", "purged")] == [1, 1, 1, 1]
