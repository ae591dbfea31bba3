"""CSV under --on-error reject: which rows are set aside, and which faults still fail the load."""

from datetime import date

import pytest

from harness.rejects import REJECT, places, rejects

HEADER = "id,name,day\n"
TYPES = ("--types", "id=bigint,day=date")


def good(*ids):
    return "".join(f"{number},n{number},2026-03-01\n" for number in ids)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("3,Cy", "the row has 2 fields where the header has 3"),
        ('3,"Day, ""Di""",x,2026-03-01', "the row has 4 fields where the header has 3"),
        ("three,Cy,never", 'column id: "three" is not a number'),
        ("3,Cy,2026-02-30", 'column day: "2026-02-30" is not a date'),
    ],
)
def test_a_bad_row_is_set_aside_with_its_place_text_and_reason(lake, write, row, reason, line_end):
    path = write("t.csv", f"{HEADER}{good(1)}\n{row}\n{good(2)}".replace("\n", line_end))
    assert lake.load(path, *REJECT, *TYPES).counts == {"read": 3, "inserted": 2, "rejected": 1}
    assert lake.rows("t") == [(1, "n1", date(2026, 3, 1)), (2, "n2", date(2026, 3, 1))]
    assert rejects(lake, "origin", "raw") == [(f"{path}, line 4", row)]
    assert rejects(lake, "reason")[0].startswith(reason)


def test_bad_rows_have_no_say_in_a_new_columns_type(lake, write):
    text = f"{HEADER}{good(1)}".encode() + b"x,Zo\xeb,x\nx,x\n\xff\n" + good(2).encode()
    assert lake.load(write("t.csv", text), *REJECT).counts == {"read": 5, "inserted": 2, "rejected": 3}
    assert (lake.columns("t"), places(lake)) == ({"id": "bigint", "name": "string", "day": "date"}, [3, 4, 5])
    assert sum("not UTF-8" in reason for reason in rejects(lake, "reason")) == 2


def test_a_value_under_no_name_is_a_bad_row(lake, write):
    lake.load(write("t.csv", "a,b,\n1,2,\n3,4,5\n6,7,\n"), *REJECT)
    assert (lake.rows("t"), rejects(lake, "raw")) == ([(1, 2), (6, 7)], ["3,4,5"])


def test_bad_rows_keep_their_lines_across_chunks_and_quoted_line_ends(lake, write):
    bad = {7: "x", 20_000: '1,"a\nb",x', 20_001: '"a\nb"', 59_999: "x,y,z"}
    rows = [bad.get(number, f'{number},"a long name\non two lines",2026-03-01') for number in range(60_000)]
    run = lake.load(write("t.csv", HEADER + "\n".join(rows)), *REJECT, *TYPES)
    assert lake.rows("t", "id") == [(number,) for number in range(60_000) if number not in bad]
    assert (run.counts["rejected"], places(lake)) == (4, [16, 40_001, 40_003, 119_999])
    assert sorted(rejects(lake, "raw")) == sorted(bad.values())


def test_unchanged_cells_stay_with_their_rows(lake, write):
    flags = (*REJECT, *TYPES, "--table", "t", "--key", "id", "--unchanged-marker", "SAME")
    lake.load(write("a.csv", HEADER + good(1, 2)), *flags)
    lake.load(write("b.csv", HEADER + "3,SAME,x\n1,new,2026-03-01\n2,SAME,2026-03-02\n"), *flags)
    assert lake.rows("t", "id", "name") == [(1, "new"), (2, "n2")]


def test_a_row_that_the_table_refuses_is_kept_as_the_file_has_it(lake, write):
    path = write("t.csv", HEADER + 'x\n1,"Al",\n' + good(2))
    lake.load(path, *REJECT, "--key", "id", "--order-by", "day")
    assert (sorted(rejects(lake, "raw")), places(lake)) == (['1,"Al",', "x"], [2, 3])


@pytest.mark.parametrize(
    ("rows", "error"),
    [
        ('3,"Cy,2026-03-01\n' + good(4), "line 3: a quote opens in this row and never closes"),
        ('3,"Cy,2026-03-01\n4,"Di",2026-03-01\n', "line 3: a quoted field goes on after its closing quote"),
        ("3,C", "line 3: the row has 2 fields"),
        ("3,Cy,01/02/2026\n", "--date-order"),
    ],
)
def test_a_fault_that_is_not_one_rows_still_fails_the_load(lake, write, rows, error):
    assert error in lake.load(write("t.csv", HEADER + good(1) + rows), *REJECT, *TYPES, code=1).stderr
    assert lake.tables() == []


def test_a_file_with_no_good_row_gives_no_types(lake, write):
    assert "No row of the file is good" in lake.load(write("t.csv", HEADER + "1\n2\n"), *REJECT, code=1).stderr
    assert lake.tables() == []


def test_too_many_bad_rows_fail_the_load(lake, write):
    path = write("t.csv", HEADER + good(1, 2) + "x\n" * 2 + "x,y,z\n" * 2)
    assert "--max-rejects" in lake.load(path, *REJECT, *TYPES, "--max-rejects", 3, code=1).stderr
    assert lake.tables() == []
    assert lake.load(path, *REJECT, *TYPES, "--max-rejects", 4).counts == {"read": 6, "inserted": 2, "rejected": 4}
