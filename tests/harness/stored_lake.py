"""Makes a lake that has the formats of files, pipes and captures, for tests/e2e/test_stored_formats.py.

When a release changes a format, add its lake to tests/stored, and keep the others as they are:

    PYTHONPATH=tests python -m harness.stored_lake tests/stored/lake-NUMBER.tar.gz
"""

import fcntl
import os
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from shutil import rmtree

from harness import debezium, singer
from harness.destinations import Lake
from harness.program import KILLED
from harness.steps import COMMIT
from harness.target import activate, record

CHANGES = "--key", "id", "--op-column", "op", "--order-by", "seq"
TAP = singer.schema("tap", {"id": "integer"}, ["id"])


def feed(lake, table, load_id, rows, *flags, **options):
    """`rows` are lines of CSV, with spaces between them."""
    arguments = "-", "--format", "csv", "--table", table, "--load-id", load_id, *flags
    return lake.load(*arguments, stdin="\n".join(rows.split()) + "\n", **options)


@contextmanager
def sources():
    """A file and a database at the paths that a ledger knows them by. Others who want them wait."""
    folder = Path("/tmp/lakeload-stored")
    lock = os.open(folder.with_suffix(".lock"), os.O_RDONLY | os.O_CREAT)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (folder / "filed.csv").write_text("id\n1\n")
        with closing(sqlite3.connect(folder / "shop.db", isolation_level=None)) as database:
            database.execute("CREATE TABLE followed (id INTEGER PRIMARY KEY)")
            database.execute("INSERT INTO followed VALUES (1), (2), (3)")
            yield folder, database
    finally:
        rmtree(folder, ignore_errors=True)
        os.close(lock)


def follow(lake, folder, **options):
    return lake.load(f"sqlite:{folder / 'shop.db'}", "--source-table", "followed", "--cursor", "id", **options)


def fill(lake):
    with sources() as (folder, _):
        lake.load(folder / "filed.csv")
        follow(lake, folder)
    # So that the file is in the index.
    for number in range(2, 10):
        feed(lake, "filed", f"n{number}", f"id {number}")
    feed(lake, "soft", "n1", "op,id,seq I,1,1 T,,3 I,2,4 I,3,4 D,3,6", *CHANGES)
    feed(lake, "replaced", "n1", "id 666")
    feed(lake, "replaced", "n1", "id 1", "--replace-load")
    debezium.feed(lake, [debezium.create(1, debezium.row(1, "a")), debezium.delete(5, debezium.row(2, "b"))])
    # Enough loads for a ledger's index and a Delta checkpoint.
    for number in range(11):
        feed(lake, "appended", f"n{number}", f"id {number}")
    feed(lake, "vectors", "n1", "id,v 1,a 2,b 3,c 4,d 5,e", "--key", "id", "--deletion-vectors")
    feed(lake, "vectors", "n2", "id,v 2,x")
    feed(lake, "hard", "n1", "op,id,seq I,1,1 I,2,1 D,3,5", *CHANGES, "--deletes", "hard")
    feed(lake, "history", "n1", "op,id,seq,v I,1,1,a U,1,3,a D,1,5,", *CHANGES, "--mode", "history")
    feed(lake, "diffed", "n1", "id,v 1,a 2,b", "--key", "id", "--capture", "diff")
    for version in (1, 2):
        stream = (
            TAP + record({"id": version}, version, "tap") + activate(version, "tap") + singer.state({"at": version})
        )
        lake.load("-", "--add-record-metadata", "--load-id", f"n{version}", stdin=stream)
    for load_id, rows in (("n1", "id 1"), ("bad", "id 666"), ("n3", "id 3")):
        feed(lake, "replayed", load_id, rows)
    lake.run("replay", "replayed", "--from", "bad", "--skip", "bad")
    feed(lake, "alerted", "n1", "id 1", "--expect-rows", 2, code=3)
    feed(lake, "pending", "n1", "id 1")
    killed = {"fault": f"kill_before:1:{COMMIT}", "code": KILLED}
    feed(lake, "pending", "n2", "id 2 x", "--on-error", "reject", "--audit-schema", "lakeload", **killed)


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        made = Lake(Path(folder, "lake"))
        fill(made)
        with tarfile.open(sys.argv[1], "x:gz") as archive:
            archive.add(made.folder, "lake", filter=_anonymous)
