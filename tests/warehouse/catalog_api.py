"""Unity Catalog's endpoints that describe one table or one schema."""

import json
import uuid
from typing import Any

from warehouse.errors import ApiError, SqlError, invalid_parameter
from warehouse.sql.context import Context
from warehouse.sql.engine import Engine, Query
from warehouse.unity import CATALOG, PermissionDeniedError, Securable
from warehouse.wire import Request, Response, Route, json_response


class CatalogApi:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def routes(self) -> list[Route]:
        return [
            ("GET", r"/api/2\.1/unity-catalog/tables/([^/]+)", self._table),
            ("GET", r"/api/2\.1/unity-catalog/schemas/([^/]+)", self._schema),
        ]

    def _find(self, request: Request, kind: str, full_name: str, privilege: str) -> tuple[Context, Securable]:
        catalog = full_name.partition(".")[0]
        if catalog.lower() != CATALOG:
            raise ApiError(404, "CATALOG_DOES_NOT_EXIST", f"Catalog '{catalog}' does not exist.")
        context = self._engine.context(Query(str(uuid.uuid4()), "", request.principal))
        try:
            securable = context.qualify(kind, full_name.split("."))
            context.require(securable, privilege)
        except PermissionDeniedError as error:
            raise ApiError(403, "PERMISSION_DENIED", error.detail) from None
        except SqlError as error:
            raise invalid_parameter(str(error)) from None
        for each in (*securable.containers, securable):
            if not context.exists(each):
                raise ApiError(404, f"{each.kind}_DOES_NOT_EXIST", f"{each.kind.title()} '{each}' does not exist.")
        return context, securable

    def _schema(self, request: Request, full_name: str) -> Response:
        _, schema = self._find(request, "SCHEMA", full_name, "USE SCHEMA")
        return json_response({"name": schema.name, "catalog_name": CATALOG, "full_name": str(schema)})

    def _table(self, request: Request, full_name: str) -> Response:
        context, table = self._find(request, "TABLE", full_name, "SELECT")
        description: dict[str, Any] = {
            "name": table.name,
            "catalog_name": CATALOG,
            "schema_name": table.path[1],
            "full_name": str(table),
            "table_id": str(uuid.uuid5(uuid.NAMESPACE_OID, str(table))),
            "table_type": "VIEW",
            "columns": [
                {
                    "name": field.name,
                    "position": position,
                    "nullable": field.nullable,
                    "type_text": field.dataType.simpleString(),
                    "type_json": json.dumps(field.jsonValue()),
                }
                for position, field in enumerate(context.columns(table).fields)
            ],
        }
        if log := context.log(table):
            metadata = log.metadata()
            description.update(
                table_id=metadata["id"],
                table_type="MANAGED",
                data_source_format="DELTA",
                properties=metadata["configuration"],
            )
            for column in description["columns"]:
                if column["name"] in metadata["partitionColumns"]:
                    column["partition_index"] = metadata["partitionColumns"].index(column["name"])
        elif context.location(table):
            description.update(table_type="MANAGED", data_source_format="PARQUET")
        return json_response(description)
