"""tests/e2e/test_secrets.py for destinations that have credentials of their own."""

import pytest
from warehouse_loads import staging_files

from harness.operations import audit, running_webhook
from harness.secrets import SECRET, leaks, readable


@pytest.fixture
def hook():
    with running_webhook(f"/services/{SECRET}") as running:
        yield running


def test_a_warehouse_that_fails_in_each_way(standin, unity, write, hook):
    token = standin.credentials()["token"]
    flags = "--table", "t", "--key", "id", "--audit-schema", unity.schema, "--webhook", hook.url
    good = write("good.csv", "id\n1\n")
    runs = [unity.load(good, *flags, "--expect-rows", 2, code=3)]
    runs.append(unity.load(write("bad.csv", f"id\n{token}\n"), *flags, code=1))
    runs.append(unity.load(good, *flags, env={"DATABRICKS_TOKEN": SECRET}, code=1))
    oauth = {"DATABRICKS_TOKEN": "", "DATABRICKS_CLIENT_ID": "me", "DATABRICKS_CLIENT_SECRET": SECRET}
    runs.append(unity.load(good, *flags, env=oauth, code=1))
    standin.inject("conflict", sql=r"^MERGE INTO \S+`t` ", error_class="DELTA_CONCURRENT_TRANSACTION")
    runs.append(unity.load(write("next.csv", "id\n2\n"), *flags, code=1))
    runs.append(unity.run("status", unity.name("t")))

    rows = audit(unity, table="audit")
    assert ([row["status"] for row in rows], len(hook.posts)) == (["loaded", "failed", "failed"], 5)
    files = [readable(path, unity.sdk.files.download(path).contents.read()) for path in staging_files(unity)]
    texts = *runs, rows, hook.posts, standin.statements(), *files
    assert leaks(*texts) == leaks(*texts, mark=token) == []


@pytest.mark.parametrize("cloud", ["s3", "azure"], indirect=True)
def test_a_bucket_that_refuses_its_key(bucket_lake, write, hook):
    wrong = {"AWS_SECRET_ACCESS_KEY": SECRET, "AWS_SESSION_TOKEN": SECRET, "AZURE_STORAGE_KEY": SECRET}
    run = bucket_lake.load(write("t.csv", "id\n1\n"), "--webhook", hook.url, env=wrong, code=None)
    assert (run.code in (1, 2), len(hook.posts), leaks(run, hook.posts)) == (True, 1, [])
