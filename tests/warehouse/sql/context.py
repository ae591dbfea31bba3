"""Everything that one running statement may use: its Spark session, its caller and the catalog."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from warehouse.errors import sql_error
from warehouse.sql import names
from warehouse.sql.delta_log import DeltaLog
from warehouse.unity import ADMIN, BUCKET_SCHEMES, CATALOG, MissingVolumeError, Securable, Unity


@dataclass
class Context:
    session: SparkSession  # This statement's alone, so settings and temporary views end with it.
    unity: Unity
    statement_id: str
    principal: str
    catalog: str
    schema: str
    target: Securable | None = None  # The table that the statement writes, once known.
    view_count: int = 0

    def qualify(self, kind: str, parts: list[str]) -> Securable:
        return names.qualify(kind, parts, self.catalog, self.schema)

    def exists(self, securable: Securable) -> bool:
        spark_path = [names.to_spark(part) for part in securable.path[1:]]
        match securable.kind:
            case "CATALOG" | "METASTORE":
                return True
            case "SCHEMA":
                return self._spark_catalog().databaseExists(*spark_path)
            case "TABLE":
                return self.exists(securable.containers[1]) and self._spark_catalog().tableExists(*spark_path)
        return securable in self.unity.all_of(securable.kind)

    def require_exists(self, securable: Securable) -> None:
        if self.exists(securable):
            return
        error_class, sql_state = {
            "SCHEMA": ("SCHEMA_NOT_FOUND", "42704"),
            "TABLE": ("TABLE_OR_VIEW_NOT_FOUND", "42P01"),
            "VOLUME": ("UC_VOLUME_NOT_FOUND", "42704"),
            "EXTERNAL LOCATION": ("EXTERNAL_LOCATION_DOES_NOT_EXIST", "42704"),
        }[securable.kind]
        raise sql_error(error_class, sql_state, f"The {securable.kind.lower()} `{securable}` cannot be found.")

    def require(self, securable: Securable, *privileges: str) -> None:
        """Checks privileges as far as the object exists, leaving its absence to be reported as such."""
        if self.principal == ADMIN:
            return
        if self.exists(securable):
            self.unity.require(self.principal, securable, *privileges)
        elif securable.containers:
            container = securable.containers[-1]
            self.require(container, f"USE {container.kind}")

    def schemas(self) -> list[Securable]:
        return [Securable("SCHEMA", (CATALOG, name)) for name in _restored(self._spark_catalog().listDatabases())]

    def tables(self, schema: Securable) -> list[Securable]:
        listed = self._spark_catalog().listTables(names.to_spark(schema.name))
        return [Securable("TABLE", (*schema.path, name)) for name in _restored(listed)]

    def visible(self, securables: list[Securable]) -> list[Securable]:
        return [securable for securable in securables if self.unity.can_see(self.principal, securable)]

    def location(self, table: Securable) -> Path | None:
        """None for a view."""
        entry = self._spark_catalog().getTable(*map(names.to_spark, table.path[1:]))
        return Path(entry.location().getPath()) if entry.storage().locationUri().isDefined() else None

    def log(self, table: Securable) -> DeltaLog | None:
        """None for anything but a Delta table."""
        location = self.location(table)
        log = DeltaLog(location) if location else None
        return log if log and log.commits else None

    def columns(self, table: Securable) -> StructType:
        if log := self.log(table):
            return StructType.fromJson(json.loads(log.metadata()["schemaString"]))
        return self.session.table(names.spark_sql_name(table)).schema

    def covering_location(self, url: str) -> Securable:
        for location in self.unity.all_of("EXTERNAL LOCATION"):
            if f"{url}/".startswith(self.unity.url(location).rstrip("/") + "/"):
                return location
        raise sql_error("EXTERNAL_LOCATION_DOES_NOT_EXIST", "42704", f"No external location covers {url}.")

    def readable_path(self, volume_path: str) -> Path:
        """Takes a bucket's URL too."""
        try:
            if volume_path.startswith(BUCKET_SCHEMES):
                self.require(self.covering_location(volume_path), "READ FILES")
                return self.unity.bucket_path(volume_path)
            return self.unity.local_path(self.principal, volume_path, "READ VOLUME")
        except MissingVolumeError as error:
            raise sql_error("UC_VOLUME_NOT_FOUND", "42704", str(error)) from None
        except ValueError as error:
            raise sql_error("INVALID_PARAMETER_VALUE", "22023", str(error)) from None

    def temporary_view(self, frame: DataFrame) -> str:
        """Returns a name under which this statement's SQL can read `frame`."""
        self.view_count += 1
        name = f"standin_source_{self.view_count}"
        frame.createTempView(name)
        return name

    def _spark_catalog(self) -> Any:
        return self.session._jsparkSession.sharedState().externalCatalog()


def _restored(spark_names: Any) -> list[str]:
    return sorted(names.from_spark(name) for name in spark_names.mkString(" ").split())
