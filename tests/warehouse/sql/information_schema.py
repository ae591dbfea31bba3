"""The information_schema views and DESCRIBE ... AS JSON, built from the catalog as the caller may see it."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import DataFrame, functions, types

from warehouse.errors import not_emulated
from warehouse.sql import results
from warehouse.sql.context import Context
from warehouse.unity import Securable

Row = tuple[Any, ...]


def view(context: Context, name: str) -> DataFrame:
    if name not in _VIEWS:
        raise not_emulated(f"information_schema.{name}")
    make_rows, layout = _VIEWS[name]
    columns = dict((*column.split(":"), "STRING")[:2] for column in layout.split())
    document = json.dumps([dict(zip(columns, row, strict=True)) for row in make_rows(context)])
    schema = "ARRAY<STRUCT<" + ", ".join(f"{column}: {kind}" for column, kind in columns.items()) + ">>"
    # One JSON literal, because createDataFrame would start Python workers.
    return context.session.range(1).select(functions.inline(functions.from_json(functions.lit(document), schema)))


def describe_as_json(context: Context, table: Securable) -> results.Result:
    catalog, schema, name = table.path
    description = {
        "table_name": name,
        "catalog_name": catalog,
        "namespace": [schema],
        "schema_name": schema,
        "columns": _json_fields(context.columns(table)),
        "owner": context.unity.owner(table),
        "type": "MANAGED" if context.location(table) else "VIEW",
    }
    if log := context.log(table):
        metadata = log.metadata()
        description.update(
            provider="delta", location=str(context.location(table)), table_properties=metadata["configuration"]
        )
        optional = {"comment": metadata.get("description"), "partition_columns": metadata["partitionColumns"]}
        description.update({key: value for key, value in optional.items() if value})
    return results.strings(["json_metadata"], [[json.dumps(description)]])


def _json_fields(struct: types.StructType) -> list[dict[str, Any]]:
    return [
        {"name": field.name, "type": _json_type(field.dataType), "nullable": field.nullable}
        | {key: value for key, value in field.metadata.items() if key == "comment"}
        for field in struct.fields
    ]


def _json_type(kind: types.DataType) -> dict[str, Any]:
    match kind:
        case types.DecimalType():
            return {"name": "decimal", "precision": kind.precision, "scale": kind.scale}
        case types.TimestampType():
            return {"name": "timestamp_ltz"}
        case types.StructType():
            return {"name": "struct", "fields": _json_fields(kind)}
        case types.ArrayType():
            element = _json_type(kind.elementType)
            return {"name": "array", "element_type": element, "element_nullable": kind.containsNull}
        case types.MapType():
            key, value = _json_type(kind.keyType), _json_type(kind.valueType)
            return {"name": "map", "key_type": key, "value_type": value, "value_nullable": kind.valueContainsNull}
    return {"name": kind.simpleString()}


def _visible_tables(context: Context) -> list[Securable]:
    return context.visible([table for schema in context.schemas() for table in context.tables(schema)])


def _schemata(context: Context) -> Iterator[Row]:
    for schema in context.visible(context.schemas()):
        yield (*schema.path, context.unity.owner(schema))


def _tables(context: Context) -> Iterator[Row]:
    for table in _visible_tables(context):
        owner = context.unity.owner(table)
        if log := context.log(table):
            milliseconds = (log.commits[0].info["timestamp"], log.commits[-1].info["timestamp"])
            times = [datetime.fromtimestamp(each / 1000, UTC).isoformat() for each in milliseconds]
            location = str(context.location(table))
            yield (*table.path, "MANAGED", owner, "DELTA", log.metadata().get("description"), location, *times)
        else:
            yield (*table.path, "MANAGED" if context.location(table) else "VIEW", owner, *[None] * 5)


def _columns(context: Context) -> Iterator[Row]:
    for table in _visible_tables(context):
        for position, field in enumerate(context.columns(table).fields):
            kind = field.dataType
            yield (
                *table.path,
                field.name,
                position,
                "YES" if field.nullable else "NO",
                field.metadata.get("__CHAR_VARCHAR_TYPE_STRING", kind.simpleString()),
                "INT" if isinstance(kind, types.IntegerType) else kind.typeName().upper(),
                getattr(kind, "precision", None),
                getattr(kind, "scale", None),
                field.metadata.get("comment"),
            )


def _volumes(context: Context) -> Iterator[Row]:
    for volume in context.visible(context.unity.all_of("VOLUME")):
        url = context.unity.url(volume)
        yield (*volume.path, "EXTERNAL" if url else "MANAGED", context.unity.owner(volume), url)


# Each view's rows, and its columns as name or name:TYPE.
_VIEWS = {
    "schemata": (_schemata, "catalog_name schema_name schema_owner"),
    "tables": (
        _tables,
        "table_catalog table_schema table_name table_type table_owner data_source_format comment storage_path "
        "created:TIMESTAMP last_altered:TIMESTAMP",
    ),
    "columns": (
        _columns,
        "table_catalog table_schema table_name column_name ordinal_position:INT is_nullable full_data_type "
        "data_type numeric_precision:INT numeric_scale:INT comment",
    ),
    "volumes": (_volumes, "volume_catalog volume_schema volume_name volume_type volume_owner storage_location"),
}
