"""--on-error reject for Kafka, MySQL, ODBC and files in a volume."""

from harness.kafka_events import event, inserted, inserts, live_rows
from harness.odbc import odbc_url
from harness.program import KILLED
from harness.rejects import REJECT, places, rejects
from harness.steps import WRITES, each_step

BROKEN = ({"id": 9}, b'{"before": null, "after": {"id": 9')


def test_poison_messages_are_recorded_once_wherever_the_run_is_killed(lake, topic):
    arguments = (topic.url, *REJECT)
    topic.send(BROKEN, *inserts([1]))
    assert lake.load(*arguments).counts == {"read": 2, "inserted": 1, "rejected": 1}
    assert rejects(lake, "raw") == ['{"id": 9}\t' + BROKEN[1].decode()]
    topic.send(event("c", "nine", "bad", 9), *inserts([2]), (None, b"\x00\x00\x00\x00\x07\x12"))
    for trial, at in each_step(lake, WRITES, *arguments):
        trial.load(*arguments, fault=f"kill_after:{at}", code=KILLED)
        trial.load(*arguments)
        assert (live_rows(trial), places(trial)) == (inserted([1, 2]), [0, 2, 4])


def test_poison_messages_are_set_aside_though_they_fill_the_first_batches(lake, topic):
    topic.send(*[(BROKEN[0], BROKEN[1] + b"0" * 900_000)] * 7, *inserts([1]))
    lake.load(topic.url, *REJECT, "--commit-rows", "1")
    assert (live_rows(lake), places(lake)) == (inserted([1]), list(range(7)))
    assert lake.load(topic.url, *REJECT).counts == {}


def test_in_a_topic_of_two_tables_a_message_must_name_its_own(lake, topic):
    topic.send(*inserts([1]), *inserts([2], table="u"), event("z", 3, "bad", 3, table="u"))
    lake.load(topic.url, *REJECT)
    assert (places(lake), places(lake, "u")) == ([], [2])
    topic.send(BROKEN)
    assert "offset 3" in lake.load(topic.url, *REJECT, code=1).stderr


def test_a_zero_date_of_mysql_is_set_aside(lake, mysql):
    rows = "(1, '0000-00-00', 'a'), (2, NULL, 'b')"
    mysql.sql(f"SET sql_mode = ''; CREATE TABLE t (id int, v date, s text); INSERT INTO t VALUES {rows}")
    lake.load(mysql.url, "--source-table", "t", *REJECT)
    assert (lake.rows("t"), rejects(lake, "raw")) == ([(2, None, "b")], ['{"id":1,"v":"0000-00-00","s":"a"}'])


def test_a_value_that_odbc_gives_and_no_decimal_holds_is_set_aside(lake, database):
    database.sql("CREATE TABLE t (id int, v numeric(9, 2)); INSERT INTO t VALUES (1, 'NaN'), (2, 5)")
    lake.load(odbc_url(database), "--source-table", "t", *REJECT)
    assert (lake.rows("t"), rejects(lake, "raw")) == ([(2, 5)], ['{"id":1,"v":"NaN"}'])


def test_parquet_in_a_volume_is_checked_row_by_row_if_a_value_may_not_fit(unity):
    unity.create_volume()
    unity.stage("t.parquet", {"id": [1, 2**40, 3]})
    unity.load(f"{unity.volume}/t.parquet", "--types", "id=int", *REJECT)
    assert (unity.rows("t"), rejects(unity, "raw")) == ([(1,), (3,)], ['{"id":1099511627776}'])
