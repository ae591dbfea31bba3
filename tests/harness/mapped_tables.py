"""Runs the Singer target with maps, and reads what it left in the form that the SDK's oracle has."""

import hashlib
import json
import re
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from harness.destinations import Lake
from harness.sdk_oracle import Table, sorted_rows
from harness.target import Target


def maps(**entries):
    """The flag that gives these maps, by stream."""
    return "--stream-maps", json.dumps(entries)


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


def flattening(depth, **settings):
    return {"flattening_enabled": True, "flattening_max_depth": depth} | {
        f"flattening_{name}": value for name, value in settings.items()
    }


def load(folder, messages, settings, code=0):
    """Loads into a new lake. Returns the run, and the tables by name if it succeeded."""
    lake = Lake(Path(tempfile.mkdtemp(dir=folder)))
    run = Target(lake, folder)(messages, code=code, **settings)
    if run.code != 0:
        return run, None
    keys = dict(re.findall(r"default\.(\w+) in .*?: upsert, key (\S+)", run.stderr))
    return run, {name: _read(lake, name, keys[name].split("+") if name in keys else []) for name in lake.tables()}


def _read(lake, name, key):
    delta = lake.delta(name)
    names = {"long": "bigint"}
    fields = json.loads(delta.schema().to_json())["fields"]
    columns = [(each["name"], names.get(each["type"], each["type"])) for each in fields]
    # Straight from the files, as a query for each of hundreds of tables is slow.
    records = [record for uri in delta.file_uris() for record in pq.ParquetFile(uri).read().to_pylist()]
    return Table(key, columns, sorted_rows(tuple(record[column] for column, _ in columns) for record in records))
