"""Runs the Singer target as Meltano does, and makes the messages that only it handles in full."""

import fcntl
import gzip
import itertools
import json
import select
import sys
import termios
from contextlib import contextmanager
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

from harness import program, singer
from harness.destinations import Lake
from warehouse.client import wait_until

DATE_TIME = {"type": ["string", "null"], "format": "date-time"}
METADATA = {
    "_sdc_extracted_at": "timestamp",
    "_sdc_received_at": "timestamp",
    "_sdc_batched_at": "timestamp",
    "_sdc_deleted_at": "timestamp",
    "_sdc_sequence": "bigint",
    "_sdc_table_version": "bigint",
    "_sdc_sync_started_at": "bigint",
}
ENCODINGS = ("arrow file", "arrow stream", "parquet", "jsonl", "jsonl gzip")
GONE = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)

# Most tests use the stream `t`, whose rows are an id and a text.
COLUMNS = {"id": "integer", "v": "string"}
KEYED = singer.schema("t", COLUMNS, ["id"])
KEYLESS = singer.schema("t", COLUMNS)
LOG_BASED = singer.schema("t", COLUMNS | {"_sdc_deleted_at": DATE_TIME}, ["id"])


def message(kind, **members):
    """Members that are None are left out."""
    return json.dumps({"type": kind} | {name: value for name, value in members.items() if value is not None}) + "\n"


def record(values, version=None, stream="t", **members):
    return message("RECORD", stream=stream, record=values, version=version, **members)


def rows(text, *ids, **members):
    return "".join(record({"id": each, "v": text}, **members) for each in ids)


def delete(key, version=None, stream="t", **values):
    return record({"id": key, "_sdc_deleted_at": GONE.isoformat()} | values, version, stream)


def activate(version, stream="t"):
    return message("ACTIVATE_VERSION", stream=stream, version=version)


def full_sync(version, text, *ids, header=KEYED):
    """A whole table, as a tap on the Singer SDK sends it."""
    return header + activate(version) + rows(text, *ids, version=version)


def live_and_deleted(dest, table="t"):
    """The ids of the rows without `_sdc_deleted_at`, and of those with it."""
    found = dest.rows(table, "id", "_sdc_deleted_at")
    return [key for key, at in found if at is None], [key for key, at in found if at is not None]


def states(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def logged(run, level):
    """The text of each log line of this level."""
    lines = (line.split(" | ", 3) for line in run.stderr.splitlines())
    return [parts[3] for parts in lines if len(parts) == 4 and parts[1].strip() == level]


def assert_error_names(run, *parts):
    errors = "\n".join(logged(run, "ERROR"))
    assert [part for part in parts if part not in errors] == [], run.stderr


def make_foreign_table(dest, table, columns, values):
    """Makes a table with another engine. `columns` gives each one's SQL type."""

    def literal(value):
        return "NULL" if value is None else f"TIMESTAMP'{value}'" if isinstance(value, datetime) else repr(value)

    if isinstance(dest, Lake):
        types = {"bigint": pa.int64(), "timestamp": pa.timestamp("us", "UTC")}
        fields = [(name, types.get(kind) or pa.type_for_alias(kind)) for name, kind in columns.items()]
        write_deltalake(dest.path(table), pa.table(list(zip(*values, strict=True)), pa.schema(fields)))
    else:
        dest.create_schema()
        declared = ", ".join(f"`{name}` {kind}" for name, kind in columns.items())
        dest.sql(f"CREATE TABLE {dest.full_name(table)} ({declared}) USING DELTA")
        listed = ", ".join(f"({', '.join(map(literal, row))})" for row in values)
        dest.sql(f"INSERT INTO {dest.full_name(table)} VALUES {listed}")


class Pipe:
    """A running target whose input stays open."""

    def __init__(self, process):
        self.process = process

    def send(self, text):
        """Returns once the target has taken it all from the pipe."""

        def is_taken():
            waiting = fcntl.ioctl(self.process.stdin, termios.FIONREAD, bytes(4))
            return int.from_bytes(waiting, sys.byteorder) == 0 or self.process.poll() is not None

        unsent = text.encode()
        while unsent:
            unsent = unsent[self.process.stdin.write(unsent) :]
        wait_until(is_taken, "the target to read its input")

    def next_state(self, seconds=60):
        """None if the target stays silent that long."""
        is_ready = select.select([self.process.stdout], [], [], seconds)[0]
        return json.loads(self.process.stdout.readline()) if is_ready else None

    def close(self, text="", code=0):
        return program.finish(self.process, text, code)

    def stop(self, signal_number, code):
        """The input is still open when the target ends."""
        self.process.send_signal(signal_number)
        self.process.wait(120)
        return program.finish(self.process, code=code)


class Target:
    """`lakeload singer` into a test's schema. Keywords are settings, but for `code` and those of `program.start`."""

    def __init__(self, dest, folder, **settings):
        self.dest = dest
        self.folder = folder
        self.settings = {"destination": dest.url, "default_target_schema": dest.schema} | settings
        self.numbers = itertools.count()

    def new_path(self, suffix):
        return self.folder / f"target-{next(self.numbers)}{suffix}"

    def start(self, *arguments, fault=None, trace=None, env=None, **settings):
        config = self.new_path(".json")
        config.write_text(json.dumps(self.settings | settings))
        quiet = {"LOGLEVEL": "", "TARGET_DATABRICKS_LOGLEVEL": "", "SINGER_SDK_LOG_CONFIG": ""}
        options = {"fault": fault, "trace": trace, "env": quiet | (self.dest.env or {}) | (env or {})}
        return program.start("singer", "--config", config, *arguments, cwd=self.folder, bufsize=0, **options)

    def __call__(self, messages, *arguments, code=0, **settings):
        return program.finish(self.start(*arguments, **settings), messages, code)

    @contextmanager
    def pipe(self, **settings):
        with self.start(**settings) as process:
            try:
                yield Pipe(process)
            finally:
                process.kill()

    def batch_file(self, encoding, content, name=None):
        """Writes records, or an Arrow table, in one of ENCODINGS. The name does not show the encoding."""
        path = self.folder / name if name else self.new_path(".batch")
        path.parent.mkdir(parents=True, exist_ok=True)
        if encoding.startswith("jsonl"):
            text = "".join(json.dumps(each) + "\n" for each in content).encode()
            path.write_bytes(gzip.compress(text) if encoding == "jsonl gzip" else text)
            return path
        table = content if isinstance(content, pa.Table) else pa.Table.from_struct_array(pa.array(content))
        if encoding == "parquet":
            pq.write_table(table, path, row_group_size=1000)
        else:
            new_writer = pa.ipc.new_file if encoding == "arrow file" else pa.ipc.new_stream
            with new_writer(path, table.schema) as writer:
                writer.write_table(table, max_chunksize=1000)
        return path

    def batch(self, encoding, *contents, **members):
        """A BATCH message with a new file for each of the contents."""
        return batch_message(encoding, *(f"file://{self.batch_file(encoding, each)}" for each in contents), **members)


def batch_message(encoding, *entries, stream="t", version=None):
    described = {"format": encoding.split()[0]} | ({"compression": "gzip"} if encoding.endswith("gzip") else {})
    return message("BATCH", stream=stream, encoding=described, manifest=list(map(str, entries)), version=version)
