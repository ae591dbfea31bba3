"""Every MySQL type lands exactly, from a table and from a query, or is refused by column."""

import struct
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest


def single(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def integers(lowest, highest):
    return {str(lowest): lowest, str(highest): highest}


POINT = struct.pack("<IBIdd", 0, 1, 1, 1.5, -2)
WIDE = "9" * 35 + "." + "9" * 30
# A declared type, the table's type, and each value as written and as it lands.
TYPES = [
    ("TINYINT(1)", "tinyint", integers(-128, 127)),
    ("TINYINT UNSIGNED", "smallint", integers(0, 255)),
    ("SMALLINT", "smallint", integers(-32768, 32767)),
    ("SMALLINT UNSIGNED", "int", integers(0, 65535)),
    ("MEDIUMINT", "int", integers(-(2**23), 2**23 - 1)),
    ("MEDIUMINT UNSIGNED", "int", integers(0, 2**24 - 1)),
    ("INT", "int", integers(-(2**31), 2**31 - 1)),
    ("INT(12) ZEROFILL", "bigint", integers(7, 2**32 - 1)),
    ("BIGINT", "bigint", integers(-(2**63), 2**63 - 1)),
    ("BIGINT UNSIGNED", "decimal(20,0)", integers(2**63, 2**64 - 1) | {"5": 5}),
    ("DECIMAL(38,10)", "decimal(38,10)", {text: Decimal(text) for text in ("-" + "9" * 28 + "." + "9" * 10, "1e-10")}),
    ("DECIMAL(6,2) ZEROFILL", "decimal(6,2)", {"1.5": Decimal("1.5"), "9999.99": Decimal("9999.99")}),
    ("DECIMAL(3,3)", "decimal(3,3)", {"-0.999": Decimal("-0.999")}),
    ("DECIMAL(65,30)", "string", {WIDE: WIDE}),
    ("FLOAT", "float", {"16777215": 16777215.0, "1.2345678": single(1.2345678), "-3.4e38": single(-3.4e38)}),
    ("DOUBLE", "double", {"0.30000000000000004e0": 0.1 + 0.2, "5e-324": 5e-324}),
    ("BIT(1)", "boolean", {"0": False, "1": True}),
    ("BIT(12)", "bigint", {"b'100000110001'": 2097, "49": 49}),
    ("BIT(64)", "decimal(20,0)", integers(0, 2**64 - 1)),
    ("YEAR", "smallint", integers(0, 2155)),
    ("DATE", "date", {"'0001-01-01'": date(1, 1, 1), "'9999-12-31'": date(9999, 12, 31)}),
    (
        "DATETIME(6)",
        "timestamp_ntz",
        {"'1000-01-01'": datetime(1000, 1, 1), "'9999-12-31 23:59:59.999999'": datetime.max},
    ),
    ("TIMESTAMP(3) NULL", "timestamp", {"'2038-01-19 03:14:07.5'": datetime(2038, 1, 19, 3, 14, 7, 500000, UTC)}),
    ("TIME", "string", {"'-838:59:59'": "-838:59:59", "0": "00:00:00"}),
    ("TIME(3)", "string", {"'-00:00:00.001'": "-00:00:00.001", "'25:00'": "25:00:00.000"}),
    ("CHAR(5)", "string", {"'a'": "a", "''": ""}),
    ("VARCHAR(9) CHARACTER SET latin1", "string", {"'é€ '": "é€ "}),
    ("VARCHAR(9) COLLATE utf8mb4_bin", "string", {"'🙂\\0b'": "🙂\0b"}),
    ("LONGTEXT", "string", {f"REPEAT('é', {n})": "é" * n for n in (128, 129, 9_000_000, 3)}),
    ("BINARY(3)", "binary", {"x'ff'": b"\xff\0\0"}),
    ("MEDIUMBLOB", "binary", {"''": b"", "REPEAT(x'00ff', 40000)": b"\0\xff" * 40000}),
    ("ENUM('a unsigned', 'it''s')", "string", {"1": "a unsigned", "2": "it's"}),
    ("SET('x', 'y')", "string", {"'y,x'": "x,y", "''": ""}),
    ("JSON", "string", {"""'{"é": [18446744073709551615, null]}'""": '{"é": [18446744073709551615, null]}'}),
    ("POINT", "binary", {"POINT(1.5, -2)": POINT}),
    ("VECTOR(2)", "binary", {"STRING_TO_VECTOR('[1.5, -2]')": struct.pack("<ff", 1.5, -2)}),
]


@pytest.fixture(scope="module")
def every_type(mysql_server):
    database = mysql_server.new_database()
    columns = ", ".join(f"c{n} {declared}" for n, (declared, _, _) in enumerate(TYPES))
    inserts = [f"INSERT INTO t (c{n}) VALUES ({value})" for n, (_, _, values) in enumerate(TYPES) for value in values]
    database.sql(";".join([f"CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, {columns})", *inserts]))
    return database


def values_by_column(lake):
    rows = sorted(lake.records("t"), key=lambda row: int(row["id"]))
    return [[row[f"c{n}"] for row in rows if row[f"c{n}"] is not None] for n in range(len(TYPES))]


@pytest.mark.parametrize("selection", [("--source-table", "t"), ("--query", "SELECT * FROM t", "--table", "t")])
def test_every_type_lands_with_its_edge_values(lake, every_type, selection):
    lake.load(every_type.url, *selection)
    columns = lake.columns("t")
    assert [columns[f"c{n}"] for n in range(len(TYPES))] == [landed for _, landed, _ in TYPES]
    for (declared, _, values), found in zip(TYPES, values_by_column(lake), strict=True):
        assert found == list(values.values()), declared


def test_every_type_can_be_read_as_text(lake, every_type):
    lake.load(every_type.url, "--source-table", "t", "--types", ",".join(f"c{n}=string" for n in range(len(TYPES))))
    texts = {declared: found for (declared, _, _), found in zip(TYPES, values_by_column(lake), strict=True)}
    assert [len(found) for found in texts.values()] == [len(values) for _, _, values in TYPES]
    assert texts["BIGINT UNSIGNED"][1] == "18446744073709551615"
    assert texts["FLOAT"] == ["16777215", "1.2345678", "-3.4e+38"]
    assert texts["BIT(12)"] == ["2097", "49"]
    assert texts["DATETIME(6)"] == ["1000-01-01 00:00:00.000000", "9999-12-31 23:59:59.999999"]
    assert texts["TIMESTAMP(3) NULL"] == ["2038-01-19 03:14:07.500"]
    assert texts["BINARY(3)"] == ["ff0000"]


def test_expressions_land_as_their_types(lake, every_type):
    query = "SELECT count(*) > 0 AS yes, max(c17) AS bits, max(c14) AS f, sum(c0) AS total, NULL AS nothing FROM t"
    lake.load(every_type.url, "--query", query, "--table", "t")
    assert lake.rows("t") == [(1, 2097, 16777215.0, -1, None)]


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("date", "0000-00-00"),
        ("date", "2026-00-15"),
        ("date", "2026-02-31"),
        ("datetime", "0000-01-01 00:00:00"),
        ("timestamp", "0000-00-00 00:00:00"),
    ],
)
def test_a_date_that_is_no_day_is_refused_and_can_be_read_as_text(lake, mysql, declared, value):
    mysql.sql(f"SET sql_mode = ALLOW_INVALID_DATES; CREATE TABLE t (v {declared}); INSERT INTO t VALUES ('{value}')")
    refusal = lake.load(mysql.url, "--source-table", "t", code=1).stderr
    assert f'{mysql.name}.t, column v ({declared}): "{value}" is not a day of the calendar' in refusal
    assert lake.tables() == []
    lake.load(mysql.url, "--source-table", "t", "--types", "v=string")
    assert lake.rows("t") == [(value,)]
