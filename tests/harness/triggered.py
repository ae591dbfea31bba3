"""A table `orders` that is captured by triggers, in each database that has them."""

import sqlite3
import subprocess
import uuid
from abc import ABC, abstractmethod
from contextlib import closing, contextmanager
from dataclasses import replace

from harness.servers import installed

ORDERS = "CREATE TABLE orders (id INTEGER PRIMARY KEY, code VARCHAR(20) NOT NULL UNIQUE, amount INTEGER)"
FIRST_ROWS = [(1, "a", 10), (2, "b", 20), (3, "c", 30)]


def live(dest, table="orders", columns=("id", "code", "amount")):
    """The rows that are not deleted."""
    return [row[1:] for row in dest.rows(table, "_is_deleted", *columns) if not row[0]]


class Shop(ABC):
    def __init__(self, database):
        self.database = database
        self.url = database.url
        self.sql(ORDERS, "INSERT INTO orders VALUES " + ", ".join(map(str, FIRST_ROWS)))

    def arguments(self, *more, table="orders"):
        return self.url, "--source-table", table, "--capture", "trigger", *more

    def sql(self, *statements):
        """Commits each by itself, and returns the rows of the last."""
        return [self.database.sql(statement) for statement in statements][-1]

    def rows(self, columns="id, code, amount"):
        return sorted(self.sql(f"SELECT {columns} FROM orders"))

    @contextmanager
    def session(self):
        """Yields a function that runs statements on one connection."""
        with closing(self.database.connect()) as connection:

            def run(*statements):
                cursor = connection.cursor()
                for statement in statements:
                    cursor.execute(statement)
                return list(cursor.fetchall()) if cursor.description else None

            yield run

    def own(self, role):
        """The name of the one object of lakeload's that ends so."""
        (name,) = (name for name in self.own_objects() if name.endswith(role) and "_pre_" not in name)
        return name

    def count(self, role):
        return self.sql(f"SELECT count(*) FROM {self.own(role)}")[0][0]

    def own_objects(self):
        return sorted({name for (name,) in self.sql(self.OBJECTS) if name.startswith("lakeload_")})

    def drop_a_trigger(self):
        self.sql(f"DROP TRIGGER {self.own('_insert')}")

    @abstractmethod
    def run_script(self, script):
        """As an admin would, with the database's own client."""


def _feed(command, script, env):
    result = subprocess.run(command, input=script, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


class PostgresShop(Shop):
    OBJECTS = (
        "SELECT relname FROM pg_class WHERE relkind <> 'i' UNION SELECT proname FROM pg_proc "
        "UNION SELECT tgname FROM pg_trigger"
    )

    def new_user(self, *grants):
        user = f"u{uuid.uuid4().hex[:12]}"
        self.sql(f"CREATE ROLE {user} LOGIN PASSWORD '{self.database.password}'")
        for grant in grants:
            self.sql(f"GRANT {grant} TO {user}")
        return replace(self.database, user=user)

    def drop_a_trigger(self):
        self.sql(f"DROP TRIGGER {self.own('_rows')} ON orders")

    def run_script(self, script):
        _feed([installed("LAKELOAD_POSTGRES") / "bin/psql", "-X", "-vON_ERROR_STOP=1", self.database.url], script, {})


class MysqlShop(Shop):
    OBJECTS = (
        "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() "
        "UNION SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = DATABASE() "
        "UNION SELECT routine_name FROM information_schema.routines WHERE routine_schema = DATABASE()"
    )

    def new_user(self, *grants):
        return self.database.new_user(*grants)

    def run_script(self, script):
        server = self.database
        login = [f"--host={server.host}", f"--port={server.port}", f"--user={server.user}"]
        client = installed("LAKELOAD_MYSQL") / "bin/mysql"
        _feed([client, "--no-defaults", *login], script, {"MYSQL_PWD": server.password})


class SqliteFile:
    def __init__(self, path):
        self.path, self.url = path, f"sqlite:{path}"
        self.sql("PRAGMA journal_mode = WAL")

    def connect(self):
        return sqlite3.connect(self.path, isolation_level=None)

    def sql(self, statement):
        with closing(self.connect()) as connection:
            return connection.execute(statement).fetchall()


class SqliteShop(Shop):
    OBJECTS = "SELECT name FROM sqlite_master"

    def __init__(self, folder):
        super().__init__(SqliteFile(folder / "shop.db"))

    def run_script(self, script):
        with closing(self.database.connect()) as connection:
            connection.executescript(script)
