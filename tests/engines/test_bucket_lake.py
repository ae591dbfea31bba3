"""A lake in each cloud's bucket, also when the server or the network misbehaves."""

import io
import random
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import program
from harness.buckets import SECRET, BucketLake
from harness.feeding import feed_csv
from harness.relay import Reply, relay


def is_conditional(request):
    return "if-none-match" in request.headers or "ifGenerationMatch=0" in request.path


def is_data_read(request):
    return request.method == "GET" and "/part-" in unquote(request.path) and "range" in str(request.headers)


def noise_file(write, rows):
    """Parquet that does not compress, of 10 kB a row."""
    noise = random.Random(1)
    table = pa.table({"id": range(rows), "v": [noise.randbytes(10_000) for _ in range(rows)]})
    parquet = io.BytesIO()
    pq.write_table(table, parquet)
    return write("t.parquet", parquet.getvalue()), table


def test_a_table_is_made_merged_skipped_listed_and_shown(bucket_lake, write):
    lake = bucket_lake
    first = write("a/t.csv", "id,v\n1,a\n2,b\n")
    lake.load(first, "--key", "id")
    assert lake.load(write("b/t.csv", "id,v\n2,x\n3,c\n")).counts == {"read": 2, "inserted": 1, "updated": 1}
    assert lake.load(first).table["status"] == "skipped"
    assert lake.rows("t") == [(1, "a"), (2, "x"), (3, "c")]
    assert "default.t" in lake.run("show").stdout
    assert sorted(lake.run("show", "t", "--format", "csv").stdout.split()) == ["1,a", "2,x", "3,c", "id,v"]
    assert "exclusive writes" in lake.run("check", first).stdout
    assert [name for name in lake.cloud.walk(lake.bucket) if "/." in name] == []


def test_odd_characters_in_the_path_of_a_lake_are_taken_as_they_are(bucket_lake):
    lake = bucket_lake
    root = f"{lake.bucket}/a b+c%41&d=é#'"
    lake.url = lake.cloud.url(root) + "/"
    feed_csv(lake, "id,v\n1,a\n2,b\n", "--key", "id")
    feed_csv(lake, "id,v\n1,x\n")
    assert sorted(lake.run("show", "t", "--format", "csv").stdout.split()) == ["1,x", "2,b", "id,v"]
    assert {name.partition("/")[0] for name in lake.cloud.walk(lake.bucket)} == {root.partition("/")[2]}


def test_a_large_file_goes_up_in_parts_and_comes_down_in_few_ranges(bucket_lake, write):
    lake = bucket_lake
    path, table = noise_file(write, 2000)
    with relay(lake.cloud.port) as server:
        lake.load(path, "--key", "id", env=lake.cloud.env(server.endpoint))
        assert max(len(request.body) for request in server.requests) <= 8 << 20
        feed_csv(lake, "id\n2000\n1000\n", env=lake.cloud.env(server.endpoint))
    assert 2 <= sum(map(is_data_read, server.requests)) <= 30
    assert lake.rows("t") == [*zip(*table.to_pydict().values(), strict=True), (2000, None)]


def test_a_server_that_ignores_the_condition_of_a_write_is_refused_before_anything_lands(bucket_lake):
    lake = bucket_lake

    def overwrite(request):
        reply = request.forward()
        return first.setdefault(request.path, reply) if is_conditional(request) else reply

    first = {}
    with relay(lake.cloud.port, overwrite) as server:
        run = feed_csv(lake, "id\n1\n", env=lake.cloud.env(server.endpoint), code=1)
    assert "does not honour conditional writes" in run.stderr
    assert lake.cloud.walk(lake.bucket) == []


@pytest.mark.parametrize("fault", ["lost reply", "lost request", "busy"])
def test_each_load_lands_once_though_every_write_and_range_fails_the_first_time(bucket_lake, fault):
    lake, seen = bucket_lake, set()

    def meddle(request):
        identity = (request.method, request.path, request.body)
        if identity in seen or (request.method in ("GET", "HEAD") and not is_data_read(request)):
            return request.forward()
        seen.add(identity)
        if fault == "lost reply":
            request.forward()
        return Reply(503) if fault == "busy" else None

    with relay(lake.cloud.port, meddle) as server:
        env = lake.cloud.env(server.endpoint)
        assert feed_csv(lake, "id,v\n1,a\n2,b\n", env=env).counts == {"read": 2, "inserted": 2}
        assert feed_csv(lake, "id,v\n2,x\n", "--key", "id", env=env).counts == {"read": 1, "updated": 1}
    assert sum("_delta_log" in path for _, path, _ in seen) >= 3
    assert (lake.rows("t"), lake.version("t")) == ([(1, "a"), (2, "x")], 2)


def test_an_upload_in_parts_survives_the_loss_of_every_reply(s3, tmp_path, write):
    lake, seen = BucketLake(s3, tmp_path), set()
    path, table = noise_file(write, 1000)

    def meddle(request):
        reply = request.forward()
        if "uploadId" not in request.path or (request.method, request.path) in seen:
            return reply
        seen.add((request.method, request.path))
        return None

    with relay(s3.port, meddle) as server:
        lake.load(path, env=s3.env(server.endpoint))
    assert sorted(method for method, _ in seen) == ["POST", "PUT", "PUT"]
    assert lake.rows("t") == list(zip(*table.to_pydict().values(), strict=True))


def test_a_server_that_stops_answering_in_a_merge_exits_75_and_the_next_run_lands_it(s3, azure, gcs, tmp_path, write):
    change = write("t.csv", "id,a,b,c\n1,x,y,z\n")

    def attempt(cloud):
        lake = BucketLake(cloud, tmp_path / cloud.scheme)
        noise = random.Random(1)
        feed_csv(
            lake, "id,a,b,c\n" + "".join(f"{n},a,b,{noise.randbytes(300).hex()}\n" for n in range(4000)), "--key", "id"
        )

        # The footer comes, but not the pages, which Arrow's threads read.
        def cut_off(request):
            return None if is_data_read(request) and "bytes=0-" in str(request.headers) else request.forward()

        with relay(cloud.port, cut_off) as server:
            run = lake.load(change, env=cloud.env(server.endpoint), code=75)
        assert f"cannot read {lake.url}/default/t/part-" in run.stderr
        lake.load(change)
        rows = lake.rows("t", "id", "a")
        assert (len(rows), rows[1]) == (4000, (1, "x"))

    # Side by side, as each waits out its retries.
    with ThreadPoolExecutor() as pool:
        list(pool.map(attempt, (s3, azure, gcs)))


def test_a_missing_bucket_is_a_usage_error(bucket_lake):
    bucket_lake.url = bucket_lake.cloud.url("absent/lake")
    assert f"{bucket_lake.cloud.url('absent')} does not exist" in feed_csv(bucket_lake, "id\n1\n", code=2).stderr


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        (f"s3://key:{SECRET}@bucket/lake", "Write s3://BUCKET/PATH"),
        (f"s3://bucket/lake?X-Amz-Signature={SECRET}", "in the environment"),
        (f"abfss://c@a.dfs.core.windows.net/lake?sv=1&sig={SECRET}", "in the environment"),
        ("abfss://c@127.0.0.1/lake", "CONTAINER@ACCOUNT.dfs.core.windows.net"),
        ("gs://bucket/a/../b", "plain path"),
        ("gs://", "Write gs://BUCKET/PATH"),
    ],
)
def test_a_malformed_url_is_refused_unquoted_and_before_any_request(s3, azure, gcs, tmp_path, url, advice):
    with relay(answer=lambda _: Reply(403)) as server:
        env = s3.env(server.endpoint) | azure.env(server.endpoint) | gcs.env(server.endpoint)
        for arguments in (("show", "--dest", url), ("load", url, "--dest", tmp_path, "--json")):
            run = program.run(*arguments, env=env, code=2)
            assert advice in run.stderr
            assert SECRET not in run.stderr + run.stdout
    assert server.requests == []
