"""Real Debezium on a standalone Kafka Connect worker, which carries a database's changes to the broker."""

import http.client
import json
from contextlib import closing, contextmanager

from harness.kafka import Topic, unique_name
from harness.servers import HOST, Server, java, reserved_port, save_properties

JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"


def converters(*, schemas):
    """A connector's settings for JSON, as the manual recommends them."""
    each = {"": JSON_CONVERTER, ".schemas.enable": schemas, ".replace.null.with.default": False}
    return {f"{part}.converter{name}": value for part in ("key", "value") for name, value in each.items()}


def flattened(deletes, fields=None):
    """A connector's settings for `ExtractNewRecordState`, with this delete mode and these added fields."""
    return {
        "transforms": "flatten",
        "transforms.flatten.type": "io.debezium.transforms.ExtractNewRecordState",
        "transforms.flatten.delete.tombstone.handling.mode": deletes,
        "transforms.flatten.replace.null.with.default": False,
    } | ({"transforms.flatten.add.fields": fields} if fields else {})


@contextmanager
def running_connect(folder, broker):
    with reserved_port() as port:
        connect = Connect(folder, broker, port)
        with connect.server:
            yield connect


class Connect:
    def __init__(self, folder, broker, port):
        self.broker, self.port = broker, port
        settings = {
            "bootstrap.servers": broker.address(),
            "listeners": f"http://{HOST}:{port}",
            "rest.advertised.host.name": HOST,
            "key.converter": JSON_CONVERTER,
            "value.converter": JSON_CONVERTER,
            "offset.storage.file.filename": folder / "offsets",
            "offset.flush.interval.ms": 100,
            "plugin.discovery": "service_load",
            "producer.enable.metrics.push": "false",
            "admin.enable.metrics.push": "false",
        }
        main = "org.apache.kafka.connect.cli.ConnectStandalone"
        command = java(main, save_properties(folder / "connect.properties", settings))
        self.server = Server(command, folder / "connect.log", self._is_ready)

    @contextmanager
    def capturing(self, database, settings=None, partitions=3):
        """Captures every table of the database. The block starts once the snapshot has been read."""
        capture = Capture(self, database, unique_name())
        config = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": database.host,
            "database.port": database.port,
            "database.user": database.user,
            "database.password": database.password,
            "database.dbname": database.name,
            "database.sslmode": "disable",
            "plugin.name": "pgoutput",
            "slot.name": capture.name,
            "publication.name": capture.name,
            "topic.prefix": capture.name,
            "topic.creation.default.partitions": partitions,
            "topic.creation.default.replication.factor": 1,
            "skipped.operations": "none",
            "poll.interval.ms": 20,
        }
        config |= converters(schemas=True) | (settings or {})
        texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in config.items()}
        self.request("PUT", f"/connectors/{capture.name}/config", texts)
        try:
            capture.wait_until(capture.is_streaming, "Debezium to stream")
            yield capture
        finally:
            self.request("DELETE", f"/connectors/{capture.name}")

    def request(self, method, path, body=None):
        status, reply = self._call(method, path, body)
        assert status < 300, reply
        return json.loads(reply or "null")

    def _call(self, method, path, body=None):
        with closing(http.client.HTTPConnection(HOST, self.port, timeout=120)) as connection:
            connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, response.read().decode()

    def _is_ready(self):
        try:
            return self._call("GET", "/health")[0] == 200
        except ConnectionError:
            return False


class Capture:
    """A running connector. Its topics are NAME.SCHEMA.TABLE, and `url` reads those of the schema `public`."""

    def __init__(self, connect, database, name):
        self.connect, self.database, self.name = connect, database, name
        self.url = connect.broker.url(f"{name}.public.*")

    def topic(self, table):
        return Topic(self.connect.broker, f"{self.name}.public.{table}")

    def is_streaming(self):
        readers = "pg_stat_replication JOIN pg_replication_slots ON pid = active_pid"
        return self.database.sql(f"SELECT 1 FROM {readers} WHERE slot_name = %s AND state != 'startup'", [self.name])

    def catch_up(self):
        """Waits until Kafka has every change that the database has committed.

        Debezium confirms a position once Kafka has all the events up to it. Logical messages give it later ones.
        """
        with self.database.connect() as connection:

            def emit():
                return connection.execute("SELECT pg_logical_emit_message(true, 'harness', 'mark')").fetchone()[0]

            def is_confirmed():
                emit()
                query = "SELECT confirmed_flush_lsn >= %s::pg_lsn FROM pg_replication_slots WHERE slot_name = %s"
                return connection.execute(query, [mark, self.name]).fetchone()[0]

            mark = emit()
            self.wait_until(is_confirmed, "Debezium to catch up")

    def wait_until(self, condition, what):
        def holds():
            tasks = self.connect.request("GET", f"/connectors/{self.name}/status")["tasks"]
            assert not [task["trace"] for task in tasks if task["state"] == "FAILED"]
            return condition()

        self.connect.server.wait_until(holds, what, 120)
