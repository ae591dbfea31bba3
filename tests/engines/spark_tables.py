"""Compares what lakeload and Spark read from the lake's table `t`."""

import json
import re
from datetime import datetime
from decimal import Decimal

from harness.steps import copy_of
from harness.table_folder import checkpoint_versions, delete_commits_before, last_version

_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z?")
_JSON_OPTIONS = (
    "map('ignoreNullFields', 'false', 'timestampFormat', \"yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX\", "
    "'timestampNTZFormat', \"yyyy-MM-dd'T'HH:mm:ss.SSSSSS\")"
)


def sql_name(lake):
    return f"delta.`{lake.path('t')}`"


def folder_of(standin, table):
    """Where the stand-in keeps a table of its catalog."""
    (location,) = (cell for cell in standin.sql(f"DESCRIBE DETAIL {table}")[0] if str(cell).startswith("file:"))
    return location.removeprefix("file:")


def _parse(line):
    """Numbers and times are compared as values, since the two spell them differently."""

    def with_times(members):
        return {
            name: datetime.fromisoformat(value) if isinstance(value, str) and _TIME.fullmatch(value) else value
            for name, value in members.items()
        }

    return json.loads(line, parse_float=Decimal, object_hook=with_times)


def by_key(rows, key="id"):
    keyed = {row[key]: row for row in rows}
    assert len(keyed) == len(rows), rows
    return keyed


def shown_rows(lake):
    return [_parse(line) for line in lake.run("show", "t", "--format", "jsonl").stdout.splitlines()]


def spark_rows(standin, lake, columns="*", where="true"):
    query = f"SELECT to_json(struct({columns}), {_JSON_OPTIONS}) FROM {sql_name(lake)} WHERE {where}"
    return [_parse(line) for (line,) in standin.sql(query)]


def from_its_checkpoint(lake):
    """A copy, which Spark has not cached, whose log is only a classic checkpoint and that version's commit."""
    copy, version = copy_of(lake), last_version(lake.path("t"))
    assert version in checkpoint_versions(copy.path("t"))
    delete_commits_before(copy.path("t"), version)
    return copy
