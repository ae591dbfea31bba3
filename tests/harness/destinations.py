"""The places that a test loads into. Each reads its tables with another engine than lakeload."""

import shutil
from abc import ABC, abstractmethod

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder

from harness import program


class Destination(ABC):
    """One test's own schema. Tables are named without it."""

    url: str
    schema: str
    env: dict | None = None
    knows_purged_by_overwrite = True

    def overwritten(self, rows):
        """The count that this destination reports for the rows that an overwrite or a replacement removes."""
        return {"purged": rows} if self.knows_purged_by_overwrite else {}

    def name(self, table):
        return f"{self.schema}.{table}"

    def start(self, command, *arguments, env=None, **options):
        return program.start(command, *arguments, "--dest", self.url, env=(self.env or {}) | (env or {}), **options)

    def run(self, command, *arguments, stdin=b"", code=0, **options):
        return program.finish(self.start(command, *arguments, **options), stdin, code)

    def start_load(self, *arguments, **options):
        return self.start("load", *arguments, "--schema", self.schema, "--json", **options)

    def load(self, *arguments, stdin=b"", code=0, **options):
        """Runs `lakeload load --json` into this schema. Every table that it loaded must balance."""
        return program.finish(self.start_load(*arguments, **options), stdin, code).balanced()

    def rows(self, table, *columns):
        """The table as tuples of these columns, or of all. They are sorted, with NULL first."""
        rows = [tuple(row[name] for name in columns or row) for row in self.records(table)]
        return sorted(rows, key=lambda row: [(value is not None, _sortable(value)) for value in row])

    @abstractmethod
    def records(self, table):
        """The table as dictionaries, in no order."""

    @abstractmethod
    def columns(self, table):
        """Each column's SQL type, such as "bigint" or "decimal(38,2)", by name and in order."""

    @abstractmethod
    def tables(self):
        """The sorted names."""

    @abstractmethod
    def version(self, table): ...

    @abstractmethod
    def drop(self, table): ...


def _sortable(value):
    return repr(value) if isinstance(value, dict | list) else value


class Lake(Destination):
    schema = "default"

    def __init__(self, folder):
        self.folder = folder
        self.url = str(folder)

    def path(self, table):
        """Takes SCHEMA.NAME too."""
        return self.folder.joinpath(*(table.split(".") if "." in table else (self.schema, table)))

    def delta(self, table, version=None):
        return DeltaTable(self.path(table), version=version)

    def records(self, table, version=None):
        query = QueryBuilder().register("t", self.delta(table, version)).execute("SELECT * FROM t")
        return pa.table(query.read_all()).to_pylist()

    def columns(self, table):
        names = {"long": "bigint", "integer": "int", "short": "smallint", "byte": "tinyint"}
        return {field.name: names.get(field.type.type, field.type.type) for field in self.delta(table).schema().fields}

    def tables(self):
        return sorted({commit.parents[1].name for commit in self.folder.glob(f"{self.schema}/*/_delta_log/*.json")})

    def version(self, table):
        return self.delta(table).version()

    def drop(self, table):
        shutil.rmtree(self.path(table))
