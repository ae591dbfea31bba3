"""A statement's result in the JSON_ARRAY format, where every value is a string or null."""

from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import DataFrame, types

_TYPE_NAMES = {"integer": "INT", "void": "NULL", "timestamp_ntz": "TIMESTAMP", "variant": "STRING", "varchar": "STRING"}
_AS_TEXT = {
    "array": "to_json({})",
    "map": "to_json({})",
    "struct": "to_json({})",
    "variant": "to_json({})",
    "binary": r"replace(base64({}), '\r\n', '')",
    # Milliseconds only: a client that needs exact values must select unix_micros() or a cast.
    "timestamp": "date_format({}, \"yyyy-MM-dd'T'HH:mm:ss.SSSXXX\")",
    "timestamp_ntz": "date_format({}, \"yyyy-MM-dd'T'HH:mm:ss.SSS\")",
}


@dataclass
class Result:
    columns: list[dict[str, Any]] = field(default_factory=list)
    rows: list[list[str | None]] = field(default_factory=list)


def collect(frame: DataFrame) -> Result:
    fields = frame.schema.fields
    if not fields:
        return Result()
    names = [f"c{position}" for position in range(len(fields))]  # The real names may repeat.
    texts = [
        _AS_TEXT.get(column.dataType.typeName(), "CAST({} AS STRING)").format(name)
        for name, column in zip(names, fields, strict=True)
    ]
    rows = frame.toDF(*names).selectExpr(*texts).collect()
    columns = [_column(position, column.name, column.dataType) for position, column in enumerate(fields)]
    return Result(columns, [list(row) for row in rows])


def counts(**values: int) -> Result:
    columns = [_column(position, name, types.LongType()) for position, name in enumerate(values)]
    return Result(columns, [[str(value) for value in values.values()]])


def strings(names: list[str], rows: list[list[str | None]]) -> Result:
    return Result([_column(position, name, types.StringType()) for position, name in enumerate(names)], rows)


def type_name(data_type: types.DataType) -> str:
    name = data_type.typeName()
    return "INTERVAL" if "interval" in name else _TYPE_NAMES.get(name, name.upper())


def _column(position: int, name: str, data_type: types.DataType) -> dict[str, Any]:
    column = {
        "name": name,
        "position": position,
        "type_name": type_name(data_type),
        "type_text": data_type.simpleString().upper(),
    }
    if isinstance(data_type, types.DecimalType):
        column.update(type_precision=data_type.precision, type_scale=data_type.scale)
    return column
