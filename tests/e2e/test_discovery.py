"""Which files a source means, how they are unpacked, and the table that they land in."""

import gzip
from datetime import date

import pyarrow as pa
import pytest

from harness.singer import record, schema


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


@pytest.fixture
def tree(write, tmp_path):
    """Saves CSV files whose one row holds the file's place in the list, and returns their common folder."""

    def save(*names):
        for number, name in enumerate(names):
            write(name, f"n\n{number}\n")
        return tmp_path / "in"

    return save


def numbers(lake):
    return {table: [n for (n,) in lake.rows(table, "n")] for table in lake.tables()}


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("Order Lines (EU).CSV", "order_lines_eu_"),
        ("2026.v2.csv", "_2026_v2"),
        ("a[1].csv", "a_1_"),
        ("a-b.tsv", "a_b"),
    ],
)
def test_a_file_gives_its_conformed_name_to_the_table(lake, tree, name, table):
    lake.load(tree(name) / name)
    assert numbers(lake) == {table: [0]}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Sales", {"sales": [0, 1, 2, 3, 4]}),
        ("Sales/", {"sales": [0, 1, 2, 3, 4]}),
        ("Sales/*.csv", {"sales": [0, 1, 2]}),
        ("Sales/orders_*.csv", {"orders": [0, 1]}),
        ("Sales/orders_[2-9].csv", {"orders": [1]}),
        ("Sales/*/*.csv", {"sales": [3]}),
        ("Sales/**/*.csv", {"sales": [0, 1, 2, 3, 4]}),
    ],
)
def test_a_folder_or_glob_is_one_table_without_hidden_files(lake, tree, source, expected):
    names = ["orders_1.csv", "orders_2.csv", "returns.csv", "eu/a.csv", "eu/de/b.csv"]
    hidden = ["_SUCCESS", ".orders_1.csv", "_temporary/c.csv"]
    lake.load(f"{tree(*(f'Sales/{name}' for name in names + hidden))}/{source}")
    assert numbers(lake) == expected


def test_files_named_one_by_one_get_a_table_each_unless_one_is_named(lake, tree):
    folder = tree("a.csv", "b.csv")
    lake.load(folder / "a.csv", folder / "b.csv")
    lake.load(folder / "a.csv", folder / "b.csv", folder / "a.csv", "--table", "both")
    assert numbers(lake) == {"a": [0], "b": [1], "both": [0, 1]}


def test_files_arrive_in_name_order_with_numbers_by_value(lake, write):
    for part in (10, 2, 9):
        path = write(f"t/part-{part}.csv", f"id,part\n1,{part}\n")
    lake.load(path.parent, "--key", "id")
    assert lake.rows("t") == [(1, 10)]


def test_a_folder_may_mix_formats(lake, write):
    write("t/a.csv", "n\n1\n")
    lake.load(write("t/b.jsonl.gz", gzip.compress(b'{"n": 2}\n')).parent)
    assert numbers(lake) == {"t": [1, 2]}


def test_a_file_of_no_known_format_is_left_out_with_a_warning_unless_the_format_is_given(lake, tree):
    folder = tree("t/a.csv", "t/b.txt") / "t"
    assert "b.txt is left out" in lake.load(folder).stderr
    lake.load(folder, "--format", "csv", "--table", "all")
    assert numbers(lake) == {"t": [0], "all": [0, 1]}


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("zst", zstd)])
@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("t.csv", "n\n1\n", "2\n"),
        ("t.jsonl", '{"n": 1}\n', '{"n": 2}\n'),
        ("t.singer", schema("t", {"n": "integer"}) + record("t", {"n": 1}), record("t", {"n": 2})),
    ],
    ids=["csv", "jsonl", "singer"],
)
def test_a_compressed_file_is_read_through_all_of_its_members(lake, write, suffix, compress, name, first, second):
    lake.load(write(f"{name}.{suffix}", compress(first.encode()) + compress(second.encode())))
    assert numbers(lake) == {"t": [1, 2]}


@pytest.mark.parametrize("source", ["t", "t/*/*/*.csv", "t/day=*"])
def test_column_folders_become_typed_columns(lake, tree, source):
    folder = tree(
        "t/day=2026-03-01/Zip Code=02108/a.csv",
        "t/day=2026-03-02/Zip Code=a%2Fb%3Dc/a.csv",
        "t/day=__HIVE_DEFAULT_PARTITION__/Zip Code=10115/a.csv",
    )
    lake.load(folder / source)
    assert lake.columns("t") == {"n": "bigint", "day": "date", "zip_code": "string"}
    assert lake.rows("t") == [(0, date(2026, 3, 1), "02108"), (1, date(2026, 3, 2), "a/b=c"), (2, None, "10115")]


def test_a_files_own_column_beats_its_folders(lake, tree):
    lake.load(tree("t/n=7/a.csv") / "t")
    assert lake.records("t") == [{"n": 0}]


def test_load_id_folders_are_loads_in_name_order_and_no_column(lake, tree):
    run = lake.load(tree("t/load_id=9/a.csv", "t/load_id=10/a.csv", "t/load_id=8/a.csv") / "t", "--since-load", "8")
    assert [load["load_id"] for load in run.loads] == ["9", "10"]
    assert lake.rows("t") == [(0,), (1,)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.csv", "does not exist"),
        ("t/*.parquet", "gives no file to load"),
        ("markers", "gives no file to load"),
        ("notes.txt", "Give --format"),
        ("t", "is in no load_id= folder"),
    ],
)
def test_a_source_that_gives_no_clear_set_of_files_is_a_usage_error(lake, tree, source, message):
    folder = tree("t/a.csv", "t/load_id=1/a.csv", "markers/_SUCCESS", "notes.txt")
    assert message in lake.load(folder / source, code=2).stderr
    assert lake.tables() == []


@pytest.mark.parametrize("pattern", ["", "*.parquet"])
def test_the_files_of_a_delta_table_are_refused_as_they_hold_old_rows(lake, tree, pattern):
    lake.load(tree("t.csv") / "t.csv")
    assert "is a Delta table" in lake.load(lake.path("t") / pattern, "--table", "copy", code=2).stderr
    assert lake.tables() == ["t"]


def test_a_full_refresh_of_several_new_folders_warns_and_names_the_way_to_keep_them_all(lake, write):
    def folder(number):
        return write(f"t/load_id={number}/a.csv", f"id\n{number}\n").parent

    series = folder(1).parent
    lake.load(series)
    first = folder(2)
    assert "only the last" not in lake.load(series, "--full-refresh", "--dry-run").stderr
    folder(3)
    folder(4)
    warned = lake.load(series, "--full-refresh").stderr
    assert warned.count("only the last one's rows stay") == 1 and "--since-load 2 --force" in warned
    assert lake.rows("t") == [(4,)]
    lake.load(first, "--full-refresh", "--force")
    lake.load(series, "--since-load", "2", "--force")
    assert lake.rows("t") == [(2,), (3,), (4,)]


def test_a_folder_with_brackets_in_its_name_is_no_pattern(lake, write):
    folder = write("shop[1]/orders_1.csv", "id\n1\n").parent
    write("shop1/orders_2.csv", "id\n2\n")
    assert "does not exist" in lake.load(folder / "orders_2.csv", code=2).stderr
    lake.load(folder / "orders_*.csv")
    assert lake.rows("orders") == [(1,)]
