"""The example of Databricks' page on AUTO CDC, https://docs.databricks.com/aws/en/ldp/cdc, and its four results."""

from harness.feeding import feed_csv

EVENTS = """userId,name,city,operation,sequenceNum
124,Raul,Oaxaca,INSERT,1
123,Isabel,Monterrey,INSERT,1
125,Mercedes,Tijuana,INSERT,2
126,Lily,Cancun,INSERT,2
123,,,DELETE,6
125,Mercedes,Guadalajara,UPDATE,6
125,Mercedes,Mexicali,UPDATE,5
123,Isabel,Chihuahua,UPDATE,5
"""
FLAGS = ("--key", "userId", "--op-column", "operation", "--order-by", "sequenceNum")
ROW = ("userid", "name", "city")
VERSION = ("userid", "_valid_from", "_valid_to", "name", "city", "_is_current")


def test_type_1_keeps_each_users_newest_row(dest):
    run = feed_csv(dest, EVENTS, *FLAGS, "--deletes", "hard")
    assert dest.rows("t", *ROW) == [(124, "Raul", "Oaxaca"), (125, "Mercedes", "Guadalajara"), (126, "Lily", "Cancun")]
    assert run.counts == {"read": 8, "inserted": 3, "deleted": 1, "skipped": 4}


def test_type_1_with_a_truncation_at_3_keeps_only_what_came_after(dest):
    feed_csv(dest, EVENTS + ",,,TRUNCATE,3\n", *FLAGS, "--deletes", "hard")
    assert dest.rows("t", *ROW) == [(125, "Mercedes", "Guadalajara")]


def test_type_2_keeps_a_version_for_each_city(dest):
    run = feed_csv(dest, EVENTS, *FLAGS, "--mode", "history")
    assert dest.rows("t", *VERSION) == [
        (123, 1, 5, "Isabel", "Monterrey", False),
        (123, 5, 6, "Isabel", "Chihuahua", False),
        (124, 1, None, "Raul", "Oaxaca", True),
        (125, 2, 5, "Mercedes", "Tijuana", False),
        (125, 5, 6, "Mercedes", "Mexicali", False),
        (125, 6, None, "Mercedes", "Guadalajara", True),
        (126, 2, None, "Lily", "Cancun", True),
    ]
    assert run.counts == {"read": 8, "inserted": 4, "updated": 3, "deleted": 1}


def test_type_2_with_the_city_untracked_keeps_one_version_with_the_last_city(dest):
    feed_csv(dest, EVENTS, *FLAGS, "--mode", "history", "--untracked", "city")
    assert dest.rows("t", *VERSION) == [
        (123, 1, 6, "Isabel", "Chihuahua", False),
        (124, 1, None, "Raul", "Oaxaca", True),
        (125, 2, None, "Mercedes", "Guadalajara", True),
        (126, 2, None, "Lily", "Cancun", True),
    ]
