"""Makes a lake that has every stored format, for tests/e2e/test_stored_formats.py.

When a release changes a format, add its lake to tests/stored, and keep the others as they are:

    PYTHONPATH=tests python -m harness.stored_lake tests/stored/lake-NUMBER.tar.gz
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from harness import singer
from harness.destinations import Lake
from harness.program import KILLED
from harness.steps import COMMIT
from harness.target import activate, record

CHANGES = "--key", "id", "--op-column", "op", "--order-by", "seq"
TAP = singer.schema("tap", {"id": "integer"}, ["id"])


def feed(lake, table, load_id, rows, *flags, **options):
    """Through a pipe, so that the ledger holds no path. `rows` are lines of CSV, with spaces between them."""
    arguments = "-", "--format", "csv", "--table", table, "--load-id", load_id, *flags
    return lake.load(*arguments, stdin="\n".join(rows.split()) + "\n", **options)


def fill(lake):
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
