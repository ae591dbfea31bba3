"""A schema of Unity Catalog, in the stand-in or in a real workspace, read through the official SDK."""

import io
import os
import time
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from databricks.sdk import WorkspaceClient
from databricks.sdk.errors import NotFound

from harness.destinations import Destination

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# For each type: the SQL that gives a value's exact text, and what reads that text.
AS_TEXT = "CAST({} AS STRING)"
READERS = {
    "string": (AS_TEXT, str),
    "boolean": (AS_TEXT, "true".__eq__),
    "decimal": (AS_TEXT, Decimal),
    "date": (AS_TEXT, date.fromisoformat),
    "timestamp_ntz": (AS_TEXT, datetime.fromisoformat),
    "timestamp": ("unix_micros({})", lambda text: EPOCH + timedelta(microseconds=int(text))),
    "binary": ("hex({})", bytes.fromhex),
    **dict.fromkeys(("tinyint", "smallint", "int", "bigint"), (AS_TEXT, int)),
    **dict.fromkeys(("float", "double"), (AS_TEXT, float)),
}


class Unity(Destination):
    knows_purged_by_overwrite = False

    def __init__(self, env, catalog):
        self.env = env
        self.url = f"databricks:///{catalog}"
        self.schema = f"lakeload_test_{uuid.uuid4().hex[:12]}"
        self.full_schema = f"{catalog}.{self.schema}"
        self.volume = f"/Volumes/{catalog}/{self.schema}/files"
        settings = {name: env.get(f"DATABRICKS_{name.upper()}") for name in ("token", "client_id", "client_secret")}
        kind = "pat" if settings["token"] else "oauth-m2m"
        self.sdk = WorkspaceClient(host=env["DATABRICKS_HOST"], auth_type=kind, config_file=os.devnull, **settings)

    def full_name(self, table):
        return f"{self.full_schema}.`{table.replace('`', '``')}`"

    def sql(self, statement):
        api = self.sdk.statement_execution
        reply = api.execute_statement(statement, self.env["DATABRICKS_WAREHOUSE_ID"], wait_timeout="50s")
        while reply.status.state.value in ("PENDING", "RUNNING"):
            time.sleep(1)
            reply = api.get_statement(reply.statement_id)
        assert reply.status.state.value == "SUCCEEDED", f"{statement}\n{reply.status.error}"
        rows, chunk = [], reply.result
        while True:
            rows += chunk.data_array or []
            if chunk.next_chunk_index is None:
                return rows
            chunk = api.get_statement_result_chunk_n(reply.statement_id, chunk.next_chunk_index)

    def create_schema(self):
        self.sql(f"CREATE SCHEMA IF NOT EXISTS {self.full_schema}")

    def create_volume(self):
        self.create_schema()
        self.sql(f"CREATE VOLUME IF NOT EXISTS {self.full_schema}.files")

    def stage(self, name, content, **parquet_options):
        """Puts bytes, or columns as Parquet, in the volume, as an ETL tool would. Returns the path."""
        if not isinstance(content, bytes):
            parquet = io.BytesIO()
            pq.write_table(pa.table(content), parquet, **parquet_options)
            content = parquet.getvalue()
        self.sdk.files.upload(f"{self.volume}/{name}", io.BytesIO(content), overwrite=True)
        return f"{self.volume}/{name}"

    def describe(self, table):
        return self.sdk.tables.get(f"{self.full_schema}.{table}")

    def columns(self, table):
        return {column.name: column.type_text for column in self.describe(table).columns}

    def records(self, table):
        """Nested values come as JSON text."""
        columns = {
            name: READERS.get(kind.partition("(")[0], ("to_json({})", str))
            for name, kind in self.columns(table).items()
        }
        selected = ", ".join(form.format(f"`{name.replace('`', '``')}`") for name, (form, _) in columns.items())
        return [
            {
                name: None if text is None else read(text)
                for (name, (_, read)), text in zip(columns.items(), row, strict=True)
            }
            for row in self.sql(f"SELECT {selected} FROM {self.full_name(table)}")
        ]

    def tables(self):
        try:
            self.sdk.schemas.get(self.full_schema)
        except NotFound:
            return []
        return sorted(row[1] for row in self.sql(f"SHOW TABLES IN {self.full_schema}"))

    def version(self, table):
        return int(self.sql(f"DESCRIBE HISTORY {self.full_name(table)} LIMIT 1")[0][0])

    def drop(self, table):
        self.sql(f"DROP TABLE {self.full_name(table)}")
