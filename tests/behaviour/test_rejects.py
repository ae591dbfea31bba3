"""--on-error reject sets bad rows aside on every destination."""

from harness.rejects import REJECT, places, rejects

ROWS = b"""{"id": 1, "n": 10}
{"id": 2, "n": "it's ${ten} \\\\ \xc3\xa9"}
{"id": 3, "n": "\xff\x00\\n"}
{"id": 4, "n": 40}
"""


def test_bad_rows_are_counted_and_recorded_once_with_their_origin_text_and_reason(dest, write):
    path = write("t.jsonl", ROWS)
    arguments = (path, "--key", "id", "--types", "n=int", "--load-id", "monday", *REJECT)

    assert dest.load(*arguments).counts == {"read": 4, "inserted": 2, "rejected": 2}
    assert dest.load(*arguments).table["status"] == "skipped"

    assert dest.rows("t") == [(1, 10), (4, 40)]
    assert rejects(dest, "origin", "load_id", "raw", "raw_is_escaped", "raw_is_cut") == [
        (f"{path}, line 2", "monday", ROWS.splitlines()[1].decode(), False, False),
        (f"{path}, line 3", "monday", r'{"id": 3, "n": "\xff\x00\\n"}', True, False),
    ]
    (_, misfit), (_, broken) = rejects(dest, "origin", "reason")
    assert misfit.startswith("column n: ") and "is not a number" in misfit and "control character" in broken


def test_a_load_of_nothing_but_a_bad_row_lands_and_its_long_text_is_cut(dest, write):
    dest.load(write("a.jsonl", '{"id": 1}\n'), "--table", "t")
    line = '{"id": "x' + "é" * 600_000 + '"}'

    run = dest.load(write("b.jsonl", line + "\n"), "--table", "t", *REJECT)

    assert run.counts == {"read": 1, "rejected": 1}
    assert (dest.rows("t"), places(dest)) == ([(1,)], [1])
    assert rejects(dest, "raw", "raw_is_cut") == [(line.encode()[: 2**20 - 1].decode(), True)]
