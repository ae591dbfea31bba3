"""Debezium's events give the same table wherever a pause, a chunk or a file ends."""

import time

import pytest

from harness import program
from harness.kafka_events import line, live_rows
from harness.rejects import REJECT, places

FLAGS = ("--format", "debezium", "--key", "id", "--table", "t", "--commit-rows", "1")
BROKEN = '{"before": null, "aft\n'


def start_pipe(lake, lines, *flags):
    """Pauses after each line for long enough to end a batch."""
    process = lake.start_load("-", *FLAGS, *flags)
    for text in lines:
        process.stdin.write(text.encode())
        process.stdin.flush()
        time.sleep(0.4)
    return process


@pytest.mark.parametrize(
    ("values", "column"),
    [([1, 1.5], "double"), ([1.5, 2**53 + 1], "decimal(38,5)"), (["Infinity", 1.5], "double")],
)
def test_a_type_comes_from_events_on_both_sides_of_a_pause(lake, values, column):
    program.finish(start_pipe(lake, [line("c", key, value, key) for key, value in enumerate(values, 1)]))
    assert lake.columns("t")["name"] == column
    assert live_rows(lake)[1] == (2, values[1])


def test_a_partition_column_may_have_its_first_value_after_a_pause(lake):
    program.finish(start_pipe(lake, [line("c", 1, None, 1), line("c", 2, "a", 2)], "--partition-by", "name"))
    assert live_rows(lake) == [(1, None), (2, "a")]


FIRST_BAD_EVENTS = {
    "broken": [BROKEN],
    "an unknown operation": [line("z", 1, 5, 5)],
    "no key": [line("c", None, 5, 5)],
    "no position": [line("c", 1, 5, None)],
    "two kinds": [line("z", 1, 5, 5), line("c", 1, 5, None)],
}


@pytest.mark.parametrize("bad", FIRST_BAD_EVENTS.values(), ids=FIRST_BAD_EVENTS)
def test_first_bad_events_are_set_aside_though_a_pause_follows(lake, bad):
    program.finish(start_pipe(lake, [*bad, line("c", 2, 2, 9)], *REJECT)).balanced()
    assert (live_rows(lake), places(lake)) == ([(2, 2)], list(range(1, len(bad) + 1)))


def test_a_first_bad_event_fails_the_load_if_the_open_pipe_brings_no_good_one(lake):
    process = start_pipe(lake, [line("z", 1, 5, 5)], *REJECT)
    process.wait(timeout=60)
    assert "line 1" in program.finish(process, code=1).stderr
    assert lake.tables() == []


@pytest.mark.parametrize("bad", [line("z", 1, 5, 5), BROKEN], ids=["named", "broken"])
def test_a_first_bad_event_is_set_aside_though_the_first_good_one_is_megabytes_on(lake, bad):
    lake.load("-", *FLAGS, *REJECT, stdin=bad + (" " * 1000 + "\n") * 6000 + line("c", 2, 2, 9))
    assert (live_rows(lake), places(lake)) == ([(2, 2)], [1])


@pytest.mark.parametrize("bad", [line("z", 1, 5, 5), BROKEN], ids=["named", "broken"])
def test_a_file_of_one_bad_event_goes_with_the_table_of_the_file_before(lake, tmp_path, bad):
    files = [tmp_path / f"{number}.jsonl" for number in range(3)]
    for file, text in zip(files, [line("c", 1, 1, 1), bad, line("c", 2, 2, 2)], strict=True):
        file.write_text(text)
    assert lake.load(*files, *FLAGS, *REJECT).counts == {"read": 3, "inserted": 2, "rejected": 1}
    lake.load(*files, *FLAGS, *REJECT)
    assert (live_rows(lake), places(lake)) == ([(1, 1), (2, 2)], [1])
