"""A real MySQL server, and databases in it. Its system zone is not UTC, so that a reader which assumes so fails."""

import os
import pwd
import signal
import uuid
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from urllib.parse import quote

import pymysql
from pymysql.constants import CLIENT

from harness.servers import HOST, USER, Server, ServerDatabase, installed, prepare, reserved_port

SYSTEM_ZONE = "NPT-5:45"
SETTINGS = {
    "bind-address": HOST,
    "mysqlx": "OFF",
    "socket": "mysql.sock",  # In the data folder.
    "skip-name-resolve": "ON",
    "performance-schema-digests-size": 0,
    "performance-schema-error-size": 0,
    "performance-schema-instrument": "%=OFF",
    "innodb-buffer-pool-size": "32M",
    "innodb-redo-log-capacity": "16M",
    "innodb-flush-log-at-trx-commit": 0,
    "innodb-flush-method": "nosync",
    "innodb-doublewrite": "OFF",
    "innodb-use-native-aio": "OFF",
}


class Database(ServerDatabase):
    connection_error = pymysql.OperationalError

    @property
    def url(self):
        return f"mysql://{self.user}:{quote(self.password, safe='')}@{self.host}:{self.port}/{self.name}"

    def connect(self):
        """A connection in UTC that commits each statement, unless a transaction has been begun."""
        login = {"host": self.host, "port": self.port, "user": self.user, "password": self.password}
        login["ssl_disabled"] = True  # Otherwise every connection loads the machine's certificates, which is slow.
        session = {"autocommit": True, "init_command": "SET time_zone = '+00:00'"}
        return pymysql.connect(database=self.name or None, client_flag=CLIENT.MULTI_STATEMENTS, **login, **session)

    def sql(self, statements, parameters=None):
        """Returns the rows of the first statement, if it has any."""
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(statements, parameters)
            return list(cursor.fetchall()) if cursor.description else None

    def new_user(self, *grants, password="a plain password"):
        """The same database, as a user who has only these grants, such as "SELECT ON t"."""
        user = f"u{uuid.uuid4().hex[:12]}"
        self.sql(f"CREATE USER {user} IDENTIFIED BY %s", [password])
        for grant in grants:
            self.sql(f"GRANT {grant} TO {user}")
        return replace(self, user=user, password=password)


@contextmanager
def running_mysql(folder):
    """Yields a new server, with no database chosen, as a user who may do everything."""
    installation = installed("LAKELOAD_MYSQL")
    with reserved_port() as port:
        server = Database(port, "", uuid.uuid4().hex)
        (folder / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS {USER} IDENTIFIED BY '{server.password}';\n"
            f"GRANT ALL ON *.* TO {USER} WITH GRANT OPTION;\n"
            "DROP USER IF EXISTS root@localhost;\n"
        )
        places = {"basedir": installation, "datadir": folder / "data", "tmpdir": folder, "port": port}
        settings = SETTINGS | places | {"user": pwd.getpwuid(os.geteuid()).pw_name}
        command = [installation / "bin/mysqld", "--no-defaults", "--skip-log-bin"]
        command += [f"--{name}={value}" for name, value in settings.items()]
        env = {"PATH": os.defpath, "TZ": SYSTEM_ZONE}
        prepare([*command, "--initialize-insecure"], env=env)
        command.append(f"--init-file={folder / 'init.sql'}")
        with Server(command, folder / "server.log", server.is_up, signal.SIGKILL, env=env):
            yield server


@contextmanager
def _tls_settings(server, **settings):
    before = server.sql("SELECT " + ", ".join(f"@@{name}" for name in settings))[0]
    change = "SET " + ", ".join(f"GLOBAL {name} = %s" for name in settings)
    with closing(server.connect()) as connection, connection.cursor() as cursor:
        try:
            cursor.execute(f"{change}; ALTER INSTANCE RELOAD TLS NO ROLLBACK ON ERROR", list(settings.values()))
            with suppress(pymysql.OperationalError):
                cursor.nextset()
            yield
        finally:
            cursor.execute(change, before)
            cursor.execute("ALTER INSTANCE RELOAD TLS")


def certified(server, authority, folder):
    """Within the block, the server has a certificate from this trustme authority, and takes its clients'."""
    own, roots = folder / "server.pem", folder / "roots.pem"
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(own)
    authority.cert_pem.write_to_path(roots)
    return _tls_settings(server, ssl_cert=str(own), ssl_key=str(own), ssl_ca=str(roots))


def without_tls(server):
    return _tls_settings(server, tls_version="")
