"""--on-error reject for files of rows: what is set aside, and when a load fails all the same."""

import json
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness.feeding import feed_arrow, feed_csv
from harness.rejects import REJECT, places, rejects, waiting
from harness.target import KEYED, Target, record

INTEGERS = ("--types", "n=int")


def lines(*rows):
    return "".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows)


def feed(lake, text, *flags, **options):
    return lake.load("-", "--format", "jsonl", "--table", "t", *flags, stdin=text, **options)


MIXED = lines({"id": 1, "n": 1}, {"id": 2, "n": "two"}, {"id": 3, "n": 3}, {"id": 4, "n": 2**40})


def test_a_bad_row_fails_the_load_by_default(lake):
    assert "line 2, column n" in feed(lake, MIXED, *INTEGERS, code=1).stderr
    assert lake.tables() == []


@pytest.mark.parametrize(
    "bad",
    [
        '{"id": 2, "n": "two", "s": "x"}',
        '{"s": "x", "id": 2, "n": [1]}',
        '{"id": 2, "stray": 1, "n":',
        '{"id": 2, "stray": 1} {"id": 5}',
        '{"id": 2, "s": nope}',
        "[1, 2]",
        '{"s": "x", "n": 2}',
    ],
)
def test_a_bad_line_leaves_no_trace_on_the_others(lake, bad):
    text = lines({"id": 1, "n": 1, "s": "a"}, "", bad, {"id": 3}, {"id": 4, "n": 4, "s": "d"})
    run = feed(lake, text, "--key", "id", *INTEGERS, *REJECT)
    assert run.counts == {"read": 4, "inserted": 3, "rejected": 1}
    assert lake.rows("t") == [(1, 1, "a"), (3, None, None), (4, 4, "d")]
    assert (rejects(lake, "raw"), places(lake), waiting(lake)) == ([bad], [3], [])
    (warning,) = (line for line in run.stderr.splitlines() if line.startswith("warning"))
    assert "1 bad row to default.t_rejects" in warning


def test_bad_lines_are_found_in_every_chunk_of_a_large_file(lake):
    def row(n):
        return {0: "{oops", 1: {"n": "x", "at": n}, 2: {"id": n, "n": n, "at": None}}.get(n % 1000)

    text = lines(*(row(n) or {"id": n, "n": n, "at": n, "pad": "p" * 60} for n in range(1, 60_001)))
    run = feed(lake, text, "--key", "id", "--order-by", "at", *INTEGERS, *REJECT)
    assert run.counts == {"read": 60_000, "inserted": 59_820, "rejected": 180}
    assert lake.rows("t", "id", "n") == [(n, n) for n in range(1, 60_001) if n % 1000 > 2]
    given = text.splitlines()
    found = {int(origin.split()[-1]): raw for origin, raw in rejects(lake, "origin", "raw")}
    assert found == {n: given[n - 1] for n in range(1, 60_001) if n % 1000 <= 2}


def test_the_limit_is_the_most_that_a_load_may_reject(lake):
    error = feed(lake, MIXED, *INTEGERS, *REJECT, "--max-rejects", 1, code=1).table["error"]
    assert "more than 1 bad row" in error and "--max-rejects" in error and "line 2, column n" in error
    assert lake.tables() == []
    for _ in range(2):
        assert feed(lake, MIXED, *INTEGERS, *REJECT, "--max-rejects", 2).table["rejected"] == 2
    assert places(lake) == [2, 2, 4, 4] and len(set(rejects(lake, "reject_id"))) == 4


def test_a_dry_run_counts_bad_rows_and_writes_nothing(lake):
    run = feed(lake, MIXED, *INTEGERS, *REJECT, "--dry-run")
    assert run.counts == {"read": 4, "rejected": 2}
    assert "would reject 2 bad rows" in run.stderr
    assert not lake.folder.exists()


def test_input_that_ends_in_mid_line_is_not_a_bad_row(lake):
    assert "cut off" in feed(lake, '{"id": 1}\n{"id": 2, "n', *REJECT, code=1).stderr
    assert lake.tables() == []
    assert feed(lake, '{"n": 1}\n{"n": "x"}', *INTEGERS, *REJECT).counts == {"read": 2, "inserted": 1, "rejected": 1}


def test_a_new_column_is_not_a_bad_row(lake):
    feed(lake, lines({"id": 1}))
    assert "extra" in feed(lake, lines({"id": 2, "extra": 1}), *REJECT, code=1).stderr
    assert lake.tables() == ["t"]


def test_bad_rows_alone_neither_make_a_table_nor_empty_one(lake):
    assert "no good row" in feed(lake, "nonsense\n", *REJECT, code=1).stderr
    feed(lake, lines({"n": 1}))
    flags = ("--mode", "overwrite", "--allow-empty", *REJECT)
    assert "every row is bad" in feed(lake, lines({"n": "x"}), *flags, code=1).stderr
    assert (lake.tables(), lake.rows("t")) == (["t"], [(1,)])
    feed(lake, lines({"n": "x"}, {"n": 2}), *flags)
    assert (lake.rows("t"), places(lake)) == ([(2,)], [1])


@pytest.mark.parametrize(
    ("first", "second"),
    [((), ("--full-refresh",)), (("--mode", "history"), ("--full-refresh",)), (("--capture", "diff"),) * 2],
)
def test_a_row_is_not_set_aside_where_its_key_would_be_deleted(lake, write, first, second):
    flags = ("--table", "t", "--key", "id", *REJECT)
    lake.load(write("a.jsonl", lines({"id": 1, "n": 1}, {"id": 2, "n": 2})), *flags, *first)
    before = lake.rows("t")
    run = lake.load(write("b.jsonl", lines({"id": 1, "n": 5}, {"id": 2, "n": "x"})), *flags, *second, code=1)
    assert "line 2, column n" in run.stderr and "deletes from default.t the keys" in run.stderr
    assert (lake.tables(), lake.rows("t")) == (["t"], before)


@pytest.mark.parametrize("broken", [r'"\x"', r'"\ud800"', '"a\tb"', "01", "1.", "nul", "[1,]", '"a" "b"'])
@pytest.mark.parametrize("types", [(), ("--types", "s=string")])
def test_a_line_that_is_no_json_has_no_say_in_the_types(lake, broken, types):
    text = lines({"n": 1, "s": "text"}, f'{{"n": 2.5, "s": {broken}}}', {"n": 3, "s": 'a"b'})
    feed(lake, text, *types, *REJECT)
    assert lake.columns("t") == {"n": "bigint", "s": "string"}
    assert (lake.rows("t"), places(lake)) == ([(1, "text"), (3, 'a"b')], [2])


def test_changes_with_no_operation_key_or_position_are_set_aside(lake):
    changes = [("I", 1, 1), ("X", 2, 1), ("I", 3, None), ("D", None, 2), ("I", 5, 1), ("D", 5, 2)]
    text = lines(*({"op": op, "id": key, "at": at} for op, key, at in changes))
    run = feed(lake, text, "--key", "id", "--order-by", "at", "--op-column", "op", "--deletes", "hard", *REJECT)
    assert (run.table["read"], run.table["rejected"], lake.rows("t", "id")) == (6, 3, [(1,)])
    assert [reason.split(":")[0] for _, reason in rejects(lake, "origin", "reason")] == [
        "column op",
        "column at",
        "column id",
    ]


def test_values_that_break_a_tables_limits_are_set_aside(lake):
    length = {"__CHAR_VARCHAR_TYPE_STRING": "varchar(3)"}
    schema = pa.schema([pa.field("id", pa.int64(), nullable=False), pa.field("code", pa.string(), metadata=length)])
    write_deltalake(lake.path("t"), schema.empty_table())
    feed_csv(lake, "id,code\n1,abc\n,abc\n3,abcd\n", "--mode", "append", *REJECT)
    assert (lake.rows("t"), places(lake)) == ([(1, "abc")], [3, 4])


def test_a_row_that_a_map_fails_on_is_stored_as_it_came(lake):
    maps = {"t": {"email": "md5(email)", "share": "int(100 // n)", "__filter__": "10 // (id - 4) != 99 and id != 5"}}
    rows = [{"id": key, "n": 0 if key == 2 else 1, "email": f"{key}@x.org"} for key in range(1, 6)]
    run = feed(lake, lines(*rows), "--stream-maps", json.dumps(maps), *REJECT)
    assert run.counts == {"read": 5, "inserted": 2, "skipped": 1, "rejected": 2}
    assert lake.rows("t", "id", "share") == [(1, 100), (3, 100)]
    assert rejects(lake, "raw") == [json.dumps(rows[1]), json.dumps(rows[3])]


def test_secrets_are_masked(lake, tmp_path):
    target = Target(lake, tmp_path, on_error="reject", access_token="s3cr3t-t0ken")
    target(KEYED + record({"id": 1}) + record({"id": "s3cr3t-t0ken"}))
    ((raw, reason),) = rejects(lake, "raw", "reason")
    assert '"id": "***"' in raw and "s3cr3t" not in reason


def test_typed_values_that_do_not_cast_exactly_are_given_as_json(lake):
    def table(number, scale):
        rows = {
            "n": pa.array([1, 2**40, 3, 4, 5, 6] if number == pa.int64() else [0] * 6, number),
            "price": pa.array(["1", "2", "3.125" if scale > 2 else "3", "4", "5", "6"]).cast(pa.decimal128(9, scale)),
            "tags": pa.array([[1], [], None, [4, 2**40 if scale > 2 else 0], [], [6]], pa.large_list(number)),
            "by": pa.array(
                [[], [], [], [], [(2**40 if scale > 2 else 0, "k")], [(6, "f")]], pa.map_(number, pa.utf8())
            ),
            "kind": pa.array(list("abcdef")).dictionary_encode(),
        }
        return pa.table(rows)

    feed_arrow(lake, table(pa.int32(), 2).slice(0, 0))
    run = feed_arrow(lake, table(pa.int64(), 3), "--schema-policy", "evolve", *REJECT)
    assert run.counts == {"read": 6, "inserted": 2, "rejected": 4}
    assert lake.rows("t") == [(1, Decimal(1), [1], [], "a"), (6, Decimal(6), [6], [(6, "f")], "f")]
    assert [raw for _, raw in rejects(lake, "origin", "raw")] == [
        '{"n":1099511627776,"price":2.000,"tags":[],"by":[],"kind":"b"}',
        '{"n":3,"price":3.125,"tags":null,"by":[],"kind":"c"}',
        '{"n":4,"price":4.000,"tags":[4,1099511627776],"by":[],"kind":"d"}',
        '{"n":5,"price":5.000,"tags":[],"by":[{"key":1099511627776,"value":"k"}],"kind":"e"}',
    ]


def test_rows_of_one_great_arrow_batch_keep_their_numbers(lake, write):
    texts = pa.array([b"\xff" if n % 40_000 == 0 else b"ok" for n in range(1, 140_001)]).view(pa.string())
    sink = pa.BufferOutputStream()
    batch = pa.record_batch({"n": pa.array(range(1, 140_001)), "s": texts})
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    lake.load(write("t.arrow", sink.getvalue().to_pybytes()), *REJECT)
    assert places(lake) == [40_000, 80_000, 120_000]
    assert r'{"n":80000,"s":"\xff"}' in rejects(lake, "raw")
    assert lake.rows("t") == [(n, "ok") for n in range(1, 140_001) if n % 40_000]


def test_reconcile_leaves_bad_rows_out_and_will_not_repair_without_them(lake, write):
    arguments = (write("t.jsonl", MIXED), "--key", "id", *INTEGERS, *REJECT)
    lake.load(*arguments)
    assert "leaves out 2 bad rows" in lake.run("reconcile", *arguments).stderr
    assert "--fix would delete" in lake.run("reconcile", *arguments, "--fix", code=1).stderr
    assert places(lake) == [2, 4]
