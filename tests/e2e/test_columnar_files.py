"""Parquet and Arrow IPC files: every Arrow type lands exactly, or is refused by name."""

import io
import math
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

MOMENT = datetime(1969, 12, 31, 23, 59, 59)
ID = uuid.UUID("12345678-9abc-def0-1234-56789abcdef0")
POINT = pa.struct({"x": pa.uint8(), "tags": pa.large_list(pa.large_string())})

# The Arrow type and a value of it; the column's type and the stored value.
TYPES = [
    (pa.bool_(), True, "boolean", True),
    (pa.int8(), -128, "tinyint", -128),
    (pa.int16(), -(2**15), "smallint", -(2**15)),
    (pa.int32(), -(2**31), "int", -(2**31)),
    (pa.int64(), -(2**63), "bigint", -(2**63)),
    (pa.uint8(), 255, "smallint", 255),
    (pa.uint16(), 2**16 - 1, "int", 2**16 - 1),
    (pa.uint32(), 2**32 - 1, "bigint", 2**32 - 1),
    (pa.uint64(), 2**64 - 1, "decimal(20,0)", 2**64 - 1),
    (pa.float16(), 1.5, "float", 1.5),
    (pa.float32(), -math.inf, "float", -math.inf),
    (pa.float64(), 0.1, "double", 0.1),
    (pa.decimal32(5, 2), Decimal("-1.25"), "decimal(5,2)", Decimal("-1.25")),
    (pa.decimal64(15, 2), Decimal("-1.25"), "decimal(15,2)", Decimal("-1.25")),
    (pa.decimal128(38, 0), 10**38 - 1, "decimal(38,0)", 10**38 - 1),
    (pa.decimal256(20, 2), Decimal("-0.05"), "decimal(20,2)", Decimal("-0.05")),
    (pa.decimal256(50, 2), Decimal("9" * 48 + ".10"), "string", "9" * 48 + ".10"),
    (pa.string(), "é", "string", "é"),
    (pa.large_string(), "", "string", ""),
    (pa.string_view(), "longer than twelve bytes", "string", "longer than twelve bytes"),
    (pa.binary(), b"\xff\0", "binary", b"\xff\0"),
    (pa.large_binary(), b"\xff", "binary", b"\xff"),
    (pa.binary_view(), b"\xff", "binary", b"\xff"),
    (pa.binary(2), b"\xff\0", "binary", b"\xff\0"),
    (pa.date32(), date.min, "date", date.min),
    (pa.date64(), date(1969, 12, 31), "date", date(1969, 12, 31)),
    (pa.timestamp("s"), MOMENT, "timestamp_ntz", MOMENT),
    (pa.timestamp("ns"), MOMENT, "timestamp_ntz", MOMENT),
    (pa.timestamp("ms", "Asia/Tokyo"), -1000, "timestamp", MOMENT.replace(tzinfo=UTC)),
    (pa.timestamp("us", "UTC"), -1_000_000, "timestamp", MOMENT.replace(tzinfo=UTC)),
    (pa.time32("ms"), time(1, 2, 3, 4000), "string", "01:02:03.004"),
    (pa.time64("us"), time(1, 2, 3, 4), "string", "01:02:03.000004"),
    (pa.duration("ms"), timedelta(seconds=90.5), "string", "PT90.500S"),
    (pa.null(), None, "string", None),
    (pa.dictionary(pa.int8(), pa.string()), "a", "string", "a"),
    (pa.uuid(), ID.bytes, "string", str(ID)),
    (pa.json_(), '{"a":1}', "string", '{"a":1}'),
    (pa.list_(pa.int64()), [1, None], "array", [1, None]),
    (pa.list_(pa.field("item", pa.uint8(), nullable=False)), [255], "array", [255]),
    (pa.large_list(pa.timestamp("ms")), [MOMENT], "array", [MOMENT]),
    (pa.map_(pa.string(), pa.uint8()), [("a", 1), ("b", None)], "map", [("a", 1), ("b", None)]),
    (POINT, {"x": 255, "tags": ["a"]}, "struct", {"x": 255, "tags": ["a"]}),
    (pa.list_(POINT), [None, {"x": None, "tags": []}], "array", [None, {"x": None, "tags": []}]),
]


def encode(table, extension, **options):
    buffer = io.BytesIO()
    if extension == "parquet":
        pq.write_table(table, buffer, row_group_size=50_000, **options)
    else:
        with (pa.ipc.new_file if extension == "arrow" else pa.ipc.new_stream)(
            buffer, table.schema, **options
        ) as writer:
            writer.write_table(table)
    return buffer.getvalue()


@pytest.fixture
def load(lake, write):
    """Saves columns as a file and loads it into the table t."""

    def run(columns, *options, name="t.arrow", code=0, **encoding):
        path = write(name, encode(pa.table(columns), name.split(".")[-1], **encoding))
        return lake.load(path, "--table", "t", *options, code=code)

    return run


@pytest.mark.parametrize("key", [[], ["--key", "n"]], ids=["append", "upsert"])
@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.arrows"])
def test_every_type_lands_exactly(lake, load, name, key):
    names = [f"c{index}" for index in range(len(TYPES))]
    arrays = [pa.array([None, value, None], arrow_type) for arrow_type, value, _, _ in TYPES]
    load({"n": [0, 1, 2]} | dict(zip(names, arrays, strict=True)), *key, name=name)
    assert list(lake.columns("t").values())[1:] == [column for _, _, column, _ in TYPES]
    nulls = [None] * len(TYPES)
    assert lake.rows("t") == [(0, *nulls), (1, *(value for _, _, _, value in TYPES)), (2, *nulls)]


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([1], pa.int8()).cast(pa.bool8()), True),
        (pa.array([Decimal(1200)], pa.decimal128(3, -2)), 1200),
    ],
    ids=["bool8", "negative scale"],
)
def test_an_encoding_that_only_arrow_has_lands_as_its_values(lake, load, array, expected):
    load({"v": array})
    ((value,),) = lake.rows("t")
    assert (value, isinstance(value, bool)) == (expected, isinstance(expected, bool))


@pytest.mark.parametrize(
    "array",
    [
        pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
        pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1]), pa.array(["a"])]),
        pa.array([{}], pa.struct([])),
    ],
    ids=["interval", "union", "empty struct"],
)
def test_a_type_that_delta_lacks_is_refused_by_column(lake, load, array):
    assert "t.arrow, column v: Delta has no type for" in load({"v": array}, code=1).stderr
    assert lake.tables() == []


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow"])
@pytest.mark.parametrize(
    "array",
    [pa.array([0, 1], pa.timestamp("ns")), pa.array([[0, 0], [1]], pa.list_(pa.timestamp("ns")))],
    ids=["plain", "list"],
)
def test_nanoseconds_are_refused_by_row(lake, load, name, array):
    run = load({"v": array}, name=name, code=1)
    assert f'{name}, row 2, column v: "1970-01-01T00:00:00.000000001" is finer than' in run.stderr
    assert lake.tables() == []


@pytest.mark.parametrize(
    ("array", "name", "reason"),
    [
        (pa.array([[1, 2]], pa.list_view(pa.int64())), "t.arrow", "column v: Delta has no type for list_view"),
        (pa.RunEndEncodedArray.from_arrays([1], ["a"]), "t.arrow", "column v: Delta has no type for run_end_encoded"),
        (
            pa.array([None, [1, 2]], pa.list_(pa.int8(), 2)),
            "t.parquet",
            "t.parquet: Expected all lists to be of size=2",
        ),
    ],
)
def test_a_layout_that_cannot_be_read_is_refused(lake, load, array, name, reason):
    assert reason in load({"v": array}, name=name, code=1).stderr
    assert lake.tables() == []


@pytest.mark.parametrize(("name", "first"), [("t.parquet", [0.5, 1.0]), ("t.arrow", [0.5, 1.0]), ("t.arrow", None)])
def test_lists_of_a_fixed_size_land_as_arrays(lake, load, name, first):
    load({"n": [1, 2], "v": pa.array([first, [1.5, 2.5]], pa.list_(pa.float32(), 2))}, name=name)
    assert lake.rows("t") == [(1, first), (2, [1.5, 2.5])]


def test_int96_times_as_spark_writes_them_keep_far_dates_and_are_instants(lake, load):
    times = [datetime(1, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, 999999, UTC)]
    load({"v": times}, name="t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert lake.rows("t") == [(each,) for each in times]


def test_text_that_is_not_utf8_is_refused(lake, load):
    assert "column v" in load({"v": pa.array([b"\xff"]).view(pa.string())}, name="t.parquet", code=1).stderr
    assert lake.tables() == []


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow"])
def test_a_file_of_many_batches_keeps_nested_values_with_their_rows(lake, load, name):
    rows = [(n, None if n % 7 == 0 else {"x": n % 256, "tags": [str(n)] * (n % 3)}) for n in range(70_000)]
    load({"n": [n for n, _ in rows], "v": pa.array([value for _, value in rows], POINT)}, name=name)
    assert lake.rows("t") == rows


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_parquet_of_any_compression_is_read(lake, load, codec):
    load({"Order Id": [1, 2]}, name="t.parquet", compression=codec)
    assert (lake.columns("t"), lake.rows("t")) == ({"order_id": "bigint"}, [(1,), (2,)])


@pytest.mark.parametrize(("name", "method"), [("t.parquet", "write_parquet"), ("t.feather", "write_ipc")])
def test_a_file_that_polars_wrote_is_read(lake, write, name, method):
    frame = pl.DataFrame({"s": ["a"], "c": pl.Series(["b"], dtype=pl.Categorical), "l": [["c"]], "o": [{"k": "d"}]})
    getattr(frame, method)(buffer := io.BytesIO(), compression="zstd")
    lake.load(write(name, buffer.getvalue()))
    assert lake.records("t") == [{"s": "a", "c": "b", "l": ["c"], "o": {"k": "d"}}]


@pytest.mark.parametrize(("format_name", "extension"), [("parquet", "parquet"), ("arrow", "arrows")])
def test_a_pipe_is_read_as_its_format_says(lake, format_name, extension):
    lake.load("-", "--format", format_name, "--table", "t", stdin=encode(pa.table({"v": [1]}), extension))
    assert lake.rows("t") == [(1,)]


def test_a_second_arrow_stream_in_one_file_is_not_dropped_in_silence(lake, write):
    path = write("t.arrows", encode(pa.table({"v": [1]}), "arrows") + encode(pa.table({"v": [2]}), "arrows"))
    assert "t.arrows" in lake.load(path, code=1).stderr
    assert lake.tables() == []


def test_a_file_with_a_schema_and_no_rows_makes_an_empty_table(lake, load):
    load({"v": pa.array([], pa.int32())}, name="t.parquet")
    assert (lake.columns("t"), lake.rows("t")) == ({"v": "int"}, [])


def test_a_column_of_only_nulls_takes_its_type_from_the_next_file(lake, write):
    write("t/a.parquet", encode(pa.table({"n": [1], "v": [None]}), "parquet"))
    lake.load(write("t/b.parquet", encode(pa.table({"n": [2], "v": [5]}), "parquet")).parent)
    assert lake.rows("t") == [(1, None), (2, 5)]


@pytest.mark.parametrize(
    ("column", "fits", "misfit", "why"),
    [
        (pa.int8(), 127, 128, '"128" is out of range'),
        (pa.int64(), 2.0, 2.5, '"2.5" is not a whole number'),
        (pa.decimal128(4, 1), Decimal("1.50"), Decimal("1.55"), '"1.55" has too many decimal places'),
        (pa.float32(), 1.5, 1e300, '"1e+300" is out of range'),
    ],
)
def test_numbers_of_another_type_convert_only_when_exact(lake, load, column, fits, misfit, why):
    load({"v": pa.array([None], column)})
    assert f"row 2, column v: {why}" in load({"v": [fits, misfit]}, name="bad.arrow", code=1).stderr
    load({"v": [fits]}, name="good.arrow")
    assert lake.rows("t") == [(None,), (fits,)]


def test_a_struct_with_its_members_in_another_order_is_matched_by_name(lake, load):
    load({"v": [{"a": 1, "b": 2}]})
    load({"v": [{"b": 4, "a": 3}]}, name="later.arrow")
    assert lake.rows("t") == [({"a": 1, "b": 2},), ({"a": 3, "b": 4},)]
