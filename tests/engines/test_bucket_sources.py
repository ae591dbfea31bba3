"""Files in each cloud's bucket as the source of a load."""

import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import program, singer
from harness.relay import relay


@pytest.fixture
def bucket(cloud, lake):
    lake.env = cloud.env()
    return cloud.new_bucket()


def parquet_of(**columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content)
    return content.getvalue()


def arrow_of(**columns):
    content, table = io.BytesIO(), pa.table(columns)
    with pa.ipc.new_file(content, table.schema) as writer:
        writer.write_table(table)
    return content.getvalue()


def test_a_folder_of_every_format_lands_once_with_its_folder_columns(cloud, bucket, lake):
    files = {
        "day=1/a b+%41&é.csv": "id\n1\n",
        "day=1/b.jsonl.gz": gzip.compress(b'{"id": 2}\n'),
        "day=2/c.parquet": parquet_of(id=[3]),
        "day=2/d.arrow": arrow_of(id=[4]),
        "_SUCCESS": "",
        "_temporary/e.csv": "id\n5\n",
    }
    for name, content in files.items():
        cloud.put(f"{bucket}/orders/{name}", content)
    cloud.put(f"{bucket}/orders-old/f.csv", "id\n6\n")
    lake.load(cloud.url(f"{bucket}/orders"))
    assert lake.load(cloud.url(f"{bucket}/orders/")).table["status"] == "skipped"
    named = cloud.url(f"{bucket}/orders/day=2/c.parquet")
    assert lake.load(named, "--table", "orders").table["status"] == "skipped"
    assert lake.rows("orders", "id", "day") == [(1, 1), (2, 1), (3, 2), (4, 2)]


def test_globs_and_a_whole_bucket_name_their_tables(cloud, bucket, lake):
    for number, name in enumerate(["sales_1.csv", "sales_2.csv", "other.csv", "x/y/deep.jsonl"]):
        cloud.put(f"{bucket}/{name}", f"id\n{number}\n" if name.endswith("csv") else f'{{"id": {number}}}\n')
    for pattern in ("/sales_?.csv", "/x/**/*.jsonl", ""):
        lake.load(cloud.url(bucket + pattern))
    wanted = {"sales": [(0,), (1,)], "x": [(3,)], bucket: [(0,), (1,), (2,), (3,)]}
    assert {table: lake.rows(table) for table in lake.tables()} == wanted
    assert "does not exist" in lake.load(cloud.url(f"{bucket}/sales"), code=2).stderr
    assert "gives no file" in lake.load(cloud.url(f"{bucket}/*.parquet"), code=2).stderr


def test_load_id_folders_are_a_series_of_loads(cloud, bucket, lake):
    for number in (9, 10):
        cloud.put(f"{bucket}/t/load_id={number}/part.csv", f"id,v\n1,{number}\n")
    lake.load(cloud.url(f"{bucket}/t"), "--key", "id")
    assert lake.rows("t") == [(1, 10)]
    cloud.put(f"{bucket}/t/load_id=11/part.csv", "id,v\n1,11\n")
    loads = lake.load(cloud.url(f"{bucket}/t")).loads
    statuses = [(load["load_id"], load["tables"][0]["status"]) for load in loads]
    assert (statuses, lake.rows("t")) == ([("9", "skipped"), ("10", "skipped"), ("11", "loaded")], [(1, 11)])


def test_a_file_replaced_at_once_by_one_of_the_same_size_is_loaded(cloud, bucket, lake):
    for value in "ab":
        lake.load(cloud.put(f"{bucket}/t.csv", f"id,v\n1,{value}\n"), "--key", "id")
        assert lake.rows("t") == [(1, value)]


def test_a_file_that_changes_after_it_was_listed_exits_75_and_lands_nothing(cloud, bucket, lake):
    url = cloud.put(f"{bucket}/t.csv", "id\n1\n")

    def replace(request):
        if "bytes=" in str(request.headers):
            cloud.put(f"{bucket}/t.csv", "id\n2\n")
        return request.forward()

    with relay(cloud.port, replace) as server:
        assert "changed or removed" in lake.load(url, env=cloud.env(server.endpoint), code=75).stderr
    assert lake.tables() == []


def test_a_listing_of_several_pages_is_read_to_its_end(cloud, bucket, lake):
    names = [f"{bucket}/t/{'_' * (number % 500 > 0)}{number:04}.csv" for number in range(1001)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: cloud.put(name, "id\n1\n"), [*names, f"{bucket}/t/z.csv"]))
    assert lake.load(cloud.url(f"{bucket}/t")).counts == {"read": 4, "inserted": 4}


def test_singer_batch_files_are_read_and_arrow_ones_cleaned_up(cloud, bucket, lake, write):
    def batch(name, content, **encoding):
        manifest = [cloud.put(f"{bucket}/{name}", content)]
        return json.dumps({"type": "BATCH", "stream": "t", "encoding": encoding, "manifest": manifest}) + "\n"

    stream = (
        singer.schema("t", {"id": "integer"})
        + batch("a", gzip.compress(b'{"id": 1}\n'), format="jsonl", compression="gzip")
        + batch("b", parquet_of(id=[2]), format="parquet")
        + batch("c", arrow_of(id=[3]), format="arrow")
    )
    config = write("config.json", json.dumps({"destination": lake.url, "default_target_schema": "default"}))
    program.run("singer", "--config", config, stdin=stream, env=lake.env)
    assert (lake.rows("t", "id"), cloud.walk(bucket)) == ([(1,), (2,), (3,)], ["a", "b"])
    assert "is not there" in program.run("singer", "--config", config, stdin=stream, env=lake.env, code=1).stderr
