"""What a target on Meltano's Singer SDK makes of some messages, as the tables that target-databricks would leave."""

import copy
import io
import json
import logging
import re
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from singer_sdk import Target
from singer_sdk.sinks import RecordSink


@dataclass
class Table:
    key: list
    columns: list  # Of names and SQL types.
    rows: list = field(default_factory=list)


class Refusal(Exception):
    """The SDK stopped."""


class FailedValidation(Refusal):
    """It stopped in checking a mapped record against its mapped schema, or in parsing its dates."""


def conform(name):
    name = re.sub(r"[^0-9A-Za-z_]+", "_", name).lower() or "_"
    return "_" + name if name[0].isdigit() else name


def column_type(schema):
    branches = [each for each in schema.get("anyOf", [schema]) if isinstance(each, dict)]
    named = [each.get("type", []) for each in branches]
    types = {name for each in named for name in ([each] if isinstance(each, str) else each)} - {"null"}
    formats = {each["format"] for each in branches if "format" in each}
    if types == {"string"}:
        return {("date-time",): "timestamp", ("date",): "date"}.get(tuple(formats), "string")
    plain = {("integer",): "bigint", ("number",): "double", ("integer", "number"): "double", ("boolean",): "boolean"}
    return plain.get(tuple(sorted(types)), "string")


def cell(value, kind):
    if value is None:
        return None
    if kind == "timestamp":
        time = datetime.fromisoformat(str(value))
        return time if time.tzinfo else time.replace(tzinfo=UTC)
    if kind == "date":
        return date.fromisoformat(str(value))
    if kind == "string":
        return json.dumps(value, default=str) if isinstance(value, bool | dict | list) else str(value)
    return float(value) if kind == "double" else value


def table_of(schema, key, records):
    """Of the records of one key, the last stays."""
    types = {name: column_type(each) for name, each in schema["properties"].items()}
    rows = {}
    for number, record in enumerate(records):
        row = {name: cell(record.get(name), kind) for name, kind in types.items()}
        rows[tuple(row[name] for name in key) if key else number] = tuple(row.values())
    columns = [(conform(name), kind) for name, kind in types.items()]
    return Table([conform(name) for name in key], columns, sorted_rows(rows.values()))


def sorted_rows(rows):
    def comparable(value):
        return value.timestamp() if isinstance(value, datetime) else value

    return sorted(rows, key=lambda row: repr([comparable(value) for value in row]))


class _Collector(RecordSink):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.records = []

    def _validate_and_parse(self, record):
        try:
            return super()._validate_and_parse(record) if self.config.get("validate_records", True) else record
        except Exception as error:
            raise FailedValidation(repr(error)) from error

    def process_record(self, record, context):
        self.records.append(record)


class _CollectingTarget(Target):
    name = "oracle"
    default_sink_class = _Collector


def tables(messages, settings):
    """By table name. Raises Refusal. A stream that its map drops has no table, though the SDK would set one up."""
    logging.disable()
    try:
        target = _CollectingTarget(config=copy.deepcopy(settings), setup_mapper=True)
        with redirect_stdout(io.StringIO()):
            target.process_lines(io.StringIO(messages))
    except Refusal:
        raise
    except Exception as error:
        raise Refusal(repr(error)) from error
    finally:
        logging.disable(logging.NOTSET)
    maps = (each for of_stream in target.mapper.stream_maps.values() for each in of_stream)
    sinks = [target.get_sink(each.stream_alias) for each in maps if type(each).__name__ != "RemoveRecordTransform"]
    return {
        conform(sink.stream_name.split("-")[-1]): table_of(sink.schema, sink.key_properties or [], sink.records)
        for sink in sinks
    }
