"""A real PostgreSQL server with logical replication, and databases in it."""

import os
import pwd
import shutil
import signal
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from harness.servers import HOST, USER, Server, ServerDatabase, installed, prepare, reserved_port

SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "wal_level": "logical",
    "max_replication_slots": 50,
    "max_prepared_transactions": 5,
    "shared_buffers": "32MB",
    "fsync": "off",
    "jit": "off",
}


class Database(ServerDatabase):
    connection_error = psycopg.OperationalError

    @property
    def url(self):
        return f"postgresql://{self.user}:{self.password}@{self.host}:{self.port}/{self.name}?gssencmode=disable"

    def connect(self):
        """A connection that commits each statement, outside its `transaction()` blocks."""
        login = {"user": self.user, "password": self.password, "sslmode": "disable", "gssencmode": "disable"}
        return psycopg.connect(hostaddr=self.host, port=self.port, dbname=self.name, autocommit=True, **login)

    def sql(self, statements, parameters=None):
        """Returns the rows of the first statement, if it has any."""
        with self.connect() as connection:
            cursor = connection.execute(statements, parameters)
            return cursor.fetchall() if cursor.description else None

    def drop_slots(self):
        """Those that nothing is reading."""
        idle = "database = current_database() AND NOT active"
        self.sql(f"SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE {idle}")

    def drop(self, database):
        """Unless it is in use. Files that are removed before they have reached the disk go much faster."""
        with suppress(psycopg.errors.ObjectInUse):
            self.sql(f"DROP DATABASE {database.name} WITH (FORCE)")


@contextmanager
def running_postgres():
    """Yields the first database of a new server, as its superuser."""
    with postgres_server() as (database, _):
        yield database


@contextmanager
def postgres_server():
    """The same, with the server, for a test that stops it."""
    # Not in pytest's folder or $TMPDIR, which may be closed to the account that root runs the server as.
    with tempfile.TemporaryDirectory(prefix="postgres-", dir="/tmp") as name, reserved_port() as port:
        folder = Path(name)
        programs, account = _unprivileged(installed("LAKELOAD_POSTGRES"), folder)
        options = account | {"env": {"PATH": os.defpath, "TZ": "UTC"}}
        database = Database(port, "postgres", uuid.uuid4().hex)
        (folder / "password").write_text(database.password)
        (folder / "password").chmod(0o644)

        login = [f"--username={USER}", "--pwfile=password", "--auth=scram-sha-256"]
        prepare(
            [programs / "initdb", "-D", "data", "--no-sync", "--no-locale", "-EUTF8", *login], cwd=folder, **options
        )
        settings = [f"--{name}={value}" for name, value in (SETTINGS | {"port": port}).items()]
        command = [programs / "postgres", "-D", "data", *settings]
        # SIGQUIT does not wait for replication clients.
        with Server(command, folder / "server.log", database.is_up, signal.SIGQUIT, **options) as server:
            yield database, server


def _unprivileged(installation, folder):
    """Where the programs are, and the options that start them.

    PostgreSQL refuses to run as root. Root gives the folder to `nobody`, with a copy of the installation in it, since
    root's own cache folder is private.
    """
    if os.geteuid() != 0:
        return installation / "bin", {}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    _copy_installation(installation, folder)
    return folder / "bin", {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _copy_installation(installation, folder):
    for part in ("lib", "share"):
        unused = shutil.ignore_patterns("*.a", "bitcode", "doc", "man", "terminfo")
        shutil.copytree(installation / part, folder / part, symlinks=True, ignore=unused)
    # Conda writes the installation's path into the programs. Slashes pad the new path to the same length.
    old, new = bytes(installation), bytes(folder)
    assert len(new) <= len(old), f"set XDG_CACHE_HOME to a longer path: {installation} is shorter than {folder}"
    (folder / "bin").mkdir()
    (folder / "bin").chmod(0o755)
    for program in ("bin/initdb", "bin/postgres"):
        (folder / program).write_bytes((installation / program).read_bytes().replace(old, new.ljust(len(old), b"/")))
        (folder / program).chmod(0o755)
