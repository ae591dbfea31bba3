"""Databricks with an external location in place of a volume: lakeload writes to S3, and the stand-in reads a copy."""

import io
import json
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.feeding import feed_csv
from harness.relay import relay


@pytest.fixture
def bucket(s3, standin, unity):
    """A new bucket, which no external location covers yet."""
    name = s3.new_bucket()

    def copy(path, content):
        file = Path(standin.info()["data_dir"], "Buckets/s3", path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True) if content is None else file.write_bytes(content)

    def mirror(request):
        reply = request.forward()
        if request.method in ("PUT", "DELETE") and reply.status < 300:
            copy(unquote(urlsplit(request.path).path[1:]), request.body if request.method == "PUT" else None)
        return reply

    def stage(key, **columns):
        content = io.BytesIO()
        pq.write_table(pa.table(columns), content)
        copy(f"{name}/{key}", content.getvalue())
        return s3.put(f"{name}/{key}", content.getvalue())

    def cover():
        standin.sql(f"CREATE EXTERNAL LOCATION {name} URL 's3://{name}' WITH (STORAGE CREDENTIAL role)")

    with relay(s3.port, mirror) as server:
        unity.env |= s3.env(server.endpoint)
        yield SimpleNamespace(name=name, url=s3.url(name), stage=stage, cover=cover)


def volume_requests(standin):
    return [each["path"] for each in standin.requests() if "/fs/" in each["path"]]


def test_files_and_ledger_are_kept_in_the_bucket_and_no_volume_is_touched(unity, standin, s3, bucket, write):
    bucket.cover()
    first = write("t.csv", "id,v\n1,a\n2,b\n")
    unity.load(first, "--staging", f"{bucket.url}/x/")
    # The table remembers its home.
    assert unity.load(first).table["status"] == "skipped"
    assert feed_csv(unity, "id,v\n2,x\n3,c\n", "--key", "id").counts == {"read": 2, "inserted": 1, "updated": 1}
    assert (unity.rows("t"), volume_requests(standin)) == ([(1, "a"), (2, "x"), (3, "c")], [])
    home = f"{bucket.name}/x/main/{unity.schema}/lakeload/{unity.full_schema}.t"
    assert (unity.describe("t").properties["lakeload.home"], len(s3.walk(f"{home}/staged"))) == (s3.url(home), 2)


def test_parquet_in_the_location_is_read_in_place(unity, standin, s3, bucket):
    bucket.cover()
    bucket.stage("t/load_id=1/a.parquet", id=[1, 2], v=["a", "b"])
    unity.load(f"{bucket.url}/t", "--staging", f"{bucket.url}/x")
    bucket.stage("t/load_id=2/a.parquet", id=[2], v=["x"])
    unity.load(f"{bucket.url}/t", "--key", "id")
    assert unity.rows("t") == [(1, "a"), (2, "x")]
    assert [name for name in s3.walk(bucket.name) if "/staged/" in name] == []
    verbs = [each["sql"].split()[0] for each in standin.statements() if f"{bucket.url}/t/" in each["sql"]]
    assert verbs == ["SELECT", "COPY", "SELECT", "MERGE"]


def test_parquet_that_the_warehouse_cannot_reach_goes_through_this_machine(unity, bucket):
    assert "as the warehouse cannot read them" in unity.load(bucket.stage("t.parquet", id=[1])).stderr
    assert unity.rows("t") == [(1,)]


def test_a_bucket_that_the_warehouse_cannot_read_stops_the_load_with_statements_that_are_enough(unity, standin, bucket):
    unity.create_schema()
    standin.sql("GRANT USE CATALOG ON CATALOG main TO `limited`")
    standin.sql(f"GRANT USE SCHEMA, CREATE TABLE ON SCHEMA {unity.full_schema} TO `limited`")
    limited, staging = standin.environment("limited"), ("--staging", f"{bucket.url}/x")
    check = ("check", "--table", unity.name("t"), *staging, "--json")
    refusal = feed_csv(unity, "id\n1\n", *staging, env=limited, code=1).stderr
    assert unity.tables() == []
    for statement in json.loads(unity.run(*check, env=limited, code=1).stdout)["statements"]:
        assert statement in refusal
        standin.sql(statement)
    unity.run(*check, env=limited)
    feed_csv(unity, "id\n1\n", *staging, env=limited)
    assert unity.rows("t") == [(1,)]
    standin.sql("REVOKE ALL PRIVILEGES ON CATALOG main FROM `limited`")
