"""Events in files as people save them, in folders, and in pipes."""

import gzip
import json
import select

import pyarrow as pa
import pytest

from harness import program, steps
from harness.debezium import (
    HISTORY,
    KEY,
    MODES,
    UNAVAILABLE,
    create,
    delete,
    feed,
    lines,
    live,
    row,
    snapshot,
    truncate,
    update,
    versions,
)

EVENTS = [create(1, row(1, "é")), create(2, row(2, "b")), delete(3, row(2)), None, create(4, row(3, "c"))]
TEXT = lines(EVENTS)
ENDING = [(1, "é"), (3, "c")]
SAVED = {
    "bom.jsonl": "\ufeff" + TEXT,
    "crlf.jsonl": TEXT.replace("\n", "\r\n"),
    "unended.jsonl": TEXT.strip(),
    "blank-lines.jsonl": "\n \n" + TEXT.replace("\n", "\n\t\n"),
    "empty-tombstones.jsonl": TEXT.replace("\nnull\n", "\n\n"),
    "spaced-and-escaped.ndjson": "".join(f"  {json.dumps(each, separators=(' , ', ' : '))} \n" for each in EVENTS),
    "packed.jsonl.gz": gzip.compress(TEXT.encode()),
    "packed.json.zst": pa.compress(TEXT.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_is_known_and_read_however_it_was_saved(lake, write, name):
    lake.load(write(name, SAVED[name]), *KEY)
    assert (lake.tables(), live(lake)) == (["t"], ENDING)


def test_format_names_a_file_with_any_extension(lake, write):
    lake.load(write("dump.txt", TEXT), "--format", "debezium", *KEY)
    assert live(lake) == ENDING


def test_a_value_larger_than_a_parse_chunk_is_kept_whole(lake):
    large = "long " * 1_000_000
    feed(lake, [*EVENTS, update(5, row(1, large)), update(6, row(1, UNAVAILABLE))])
    assert live(lake) == [(1, large), (3, "c")]


def test_the_files_of_a_folder_are_one_load_and_only_new_ones_load_again(lake, write):
    write("dump/a.jsonl", lines([update(5, row(1, "new")), create(6, row(1, "other"), table="u")]))
    folder = write("dump/b.jsonl", lines([create(1, row(1, "old")), create(2, row(2, "b"))])).parent
    lake.load(folder, *KEY)
    assert (live(lake), live(lake, table="u")) == ([(1, "new"), (2, "b")], [(1, "other")])
    write("dump/c.jsonl", lines([delete(7, row(2))]))
    (load,) = lake.load(folder).loads
    assert [(table["table"], table["read"]) for table in load["tables"] if table["read"]] == [("default.t", 1)]
    assert live(lake) == [(1, "new")]


def test_a_file_is_skipped_when_it_is_loaded_again_and_read_again_when_it_has_grown(lake, write):
    path = write("events.jsonl", TEXT)
    lake.load(path, *KEY, *HISTORY)
    version = lake.version("t")
    assert (lake.load(path).table["status"], lake.version("t")) == ("skipped", version)
    run = lake.load(write("events.jsonl", TEXT + lines([update(5, row(3, "d"))])))
    assert run.counts == {"read": 5, "updated": 1, "skipped": 4}
    assert versions(lake) == [(1, "é", 1, None), (2, "b", 2, 3), (3, "c", 4, 5), (3, "d", 5, None)]


def test_a_table_that_was_left_out_loads_from_the_same_file_later(lake, write):
    path = write("events.jsonl", TEXT + lines([create(5, row(1, "other"), table="u")]))
    lake.load(path, *KEY, "--source-table", "t")
    lake.load(path, *KEY)
    assert (live(lake), live(lake, table="u")) == (ENDING, [(1, "other")])


def test_a_pipe_with_a_load_id_lands_once(lake):
    feed(lake, EVENTS, "--load-id", "night-1")
    assert feed(lake, [delete(9, row(1))], "--load-id", "night-1").table["status"] == "skipped"
    assert live(lake) == ENDING


def test_a_dry_run_checks_the_events_and_writes_nothing(lake):
    assert feed(lake, EVENTS, "--dry-run").table["status"] == "planned"
    assert "line 6" in feed(lake, [*EVENTS, delete(9, None)], "--dry-run", code=1).stderr
    assert not lake.folder.exists()


@pytest.mark.parametrize("limit", [("--commit-rows", 4), ("--commit-seconds", 1)], ids=["rows", "seconds"])
def test_an_open_pipe_commits_along_the_way_and_keeps_its_half_line(lake, limit):
    last = lines([delete(5, row(3))])
    with lake.start_load("-", "--format", "debezium", *KEY, *limit, bufsize=0) as process:
        process.stdin.write((TEXT + last[:40]).encode())
        assert select.select([process.stdout], [], [], 30)[0], "nothing was committed"
        assert json.loads(process.stdout.readline())["error"] is None
        assert live(lake) == ENDING
        program.finish(process, last[40:])
    assert live(lake) == ENDING[:1]


def test_a_full_refresh_from_a_pipe_is_one_load_whatever_its_size(lake):
    feed(lake, EVENTS)
    run = feed(
        lake, [snapshot(0, row(key, "x" * 500)) for key in range(2, 8000)], "--full-refresh", "--commit-rows", 10
    )
    assert run.table["purged"] == 1
    assert live(lake, "id") == [(key,) for key in range(2, 8000)]


@MODES
def test_a_load_of_two_tables_that_dies_at_any_commit_ends_right_when_it_is_run_again(lake, write, flags):
    feed(lake, [create(0, row(key, "large"), table=table) for key in (1, 2) for table in "tu"], *flags)
    events = [delete(5, row(1)), create(5, row(3, UNAVAILABLE)), truncate(6, table="u")]
    path = write("events.jsonl", lines([*events, create(7, row(4, "new"), table="u")]))
    for copy, step in steps.each_step(lake, "^claim ", path):
        copy.load(path, fault=f"kill_after:{step}", code=program.KILLED)
        copy.load(path)
        feed(copy, [update(4, row(1, "late"), table=table) for table in "tu"])
        assert (live(copy), live(copy, table="u")) == ([(2, "large"), (3, "large")], [(4, "new")])
