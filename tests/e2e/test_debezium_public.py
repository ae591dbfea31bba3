"""Events that real connectors sent, from the test resources of Flink, Paimon and debezium-server-iceberg."""

from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from harness.debezium import HARD, HISTORY, KEY, live, pipe, source_columns

PRODUCT = ("id", "name", "description", "weight")
NAMES = ["scooter", "car battery", "12-pack drill bits", *["hammer"] * 3, "rocks", "jacket", "spare tire", "jacket"]
WEIGHTS = [3.14, 8.1, 0.8, 0.75, 0.875, 1.0, 5.1, 0.1, 22.2, 0.5]


@pytest.fixture
def samples(public_data):
    return public_data / "debezium"


def assert_ten_products(rows, weights):
    assert [(key, name, weight) for key, name, _, weight in rows] == list(
        zip(range(101, 111), NAMES, weights, strict=True)
    )
    descriptions = {key: description for key, _, description, _ in rows}
    assert descriptions[104] == "12oz carpenter's hammer"
    assert descriptions[106] == "18oz carpenter hammer"
    assert descriptions[110] == "new water resistent white wind breaker"


def assert_mysql_products(lake):
    """MySQL's FLOAT is sent as the double that is nearest to it."""
    assert_ten_products(live(lake, *PRODUCT, table="products"), pa.array(WEIGHTS, pa.float32()).to_pylist())


def test_the_mysql_products_end_as_ten_live_rows_and_a_deleted_one(lake, samples):
    run = lake.load(samples / "mysql-products.jsonl", *KEY)
    assert run.counts == {"read": 16, "inserted": 10, "deleted": 1, "skipped": 5}
    assert_mysql_products(lake)
    assert lake.rows("products", "id", "_is_deleted", "_deleted_at")[10:] == [
        (111, True, datetime.fromtimestamp(1589362344, UTC))
    ]
    types = {"id": "bigint", "name": "string", "description": "string", "weight": "double"}
    assert source_columns(lake, "products") == types


def test_the_mysql_products_end_alike_backwards_and_one_event_a_load(lake, samples):
    events = (samples / "mysql-products.jsonl").read_text().splitlines()
    for event in reversed(events):
        pipe(lake, [event], *KEY, *HARD)
    assert len(lake.rows("products")) == 10
    assert_mysql_products(lake)


def test_the_mysql_products_have_fifteen_versions_of_which_ten_are_open(lake, samples):
    lake.load(samples / "mysql-products.jsonl", *KEY, *HISTORY)
    rows = lake.records("products")
    assert Counter(row["id"] for row in rows) == Counter([*range(101, 112), 106, 107, 110, 111])
    assert sum(row["_valid_to"] is None for row in rows) == 10
    assert_mysql_products(lake)
    # The snapshot's source.ts_ms is zero.
    assert lake.rows("products", "id", "_valid_from")[0] == (101, datetime(2020, 5, 13, 7, 40, 6, 100_000, UTC))


def test_the_postgresql_delete_with_no_key_fails_the_load_at_its_line(lake, samples):
    run = lake.load(samples / "postgres-products-keyless-delete.jsonl", *KEY, code=1)
    assert "postgres-products-keyless-delete.jsonl, line 16" in run.stderr
    assert lake.tables() == []


def test_the_postgresql_products_before_that_delete_are_eleven_rows(lake, samples):
    pipe(lake, (samples / "postgres-products-keyless-delete.jsonl").read_text().splitlines()[:15], *KEY)
    *ten, last = live(lake, *PRODUCT, table="products")
    assert_ten_products(ten, WEIGHTS)
    assert last == (111, "scooter", "Big 2-wheel scooter ", 5.17)


def test_every_mysql_type_arrives_exactly(lake, samples):
    lake.load(samples / "mysql-all-types.jsonl", "--key", "_id")
    wanted = {
        "_id": ("int", 1),
        "_numeric": ("decimal(8,3)", Decimal("12345.110")),
        "_big_decimal": ("decimal(38,10)", Decimal("2222222222222222300000001111.1234567890")),
        "_fixed": ("string", "123456789876543212345678987654321.110"),
        "_bigint_unsigned": ("decimal(38,0)", 20_000_000_000),
        "_bit": ("decimal(20,0)", 1991),
        "_date": ("date", date(2023, 3, 23)),
        "_time": ("string", "10:13:23"),
        "_year": ("int", 2023),
        "_datetime6": ("timestamp_ntz", datetime(2023, 3, 23, 14, 30, 5, 123456)),
        "_datetime_p2": ("timestamp_ntz", datetime(2023, 3, 24, 14, 30, 5, 120000)),
        "_timestamp": ("timestamp", datetime(2023, 3, 23, 22, 0, 10, 123456, UTC)),
        "_varbin": ("binary", b"more bytes"),
        "_json": ("string", '{"a": "b"}'),
        "_set": ("string", "a,b"),
    }
    types, (row,) = source_columns(lake, "all_types_table"), lake.records("all_types_table")
    assert len(types) == 78
    assert {name: (types[name], row[name]) for name in wanted} == wanted
    assert (row["_point"]["x"], len(row["_point"]["wkb"]), row["_point"]["srid"]) == (1.0, 21, None)


def test_the_flattened_order_is_one_row_without_its_metadata(lake, samples):
    lake.load(samples / "postgres-orders-flattened.jsonl", *KEY)
    columns = source_columns(lake, "orders")
    assert list(columns) == ["id", "order_date", "purchaser", "quantity", "product_id"]
    assert live(lake, *columns, table="orders") == [(10003, date(2016, 2, 19), 1002, 2, 106)]
