"""What the servers of the tests share. Each listens on loopback only. A missing one is an error."""

import os
import signal
import socket
import subprocess
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from warehouse.client import wait_until

HOST = "127.0.0.1"
USER = "tester"
START_TIMEOUT_SECONDS = 180


def installed(variable):
    """The folder that `./dev test engines` has set up and named in this variable."""
    if not os.environ.get(variable):
        pytest.fail(f"{variable} is not set; `./dev test engines` sets up the servers")
    return Path(os.environ[variable])


@contextmanager
def reserved_port():
    """A port that a server may listen on, and that nothing else is given while the server starts or is down."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        yield holder.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def java(main_class, *arguments):
    """The command that runs a class of Kafka's in a JVM that is small and quick to start."""
    return [
        installed("JAVA_HOME") / "bin/java",
        *("-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
        *("-Djava.net.preferIPv4Stack=true", "-Duser.timezone=GMT", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"),
        *("-cp", installed("LAKELOAD_KAFKA_JARS") / "*", main_class, *arguments),
    ]


def save_properties(path, settings):
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return path


def prepare(command, **options):
    """Runs a step that comes before a server's start."""
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@contextmanager
def serving(server):
    """Runs a `socketserver` of this process while the block does, and then closes it."""
    with server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


@dataclass(frozen=True)
class ServerDatabase:
    """A database and a login. A subclass has `connect`, `sql`, and the `connection_error` of its driver."""

    port: int
    name: str
    password: str
    host: str = HOST
    user: str = USER

    def new_database(self):
        """An empty one in the same server."""
        name = f"d{uuid.uuid4().hex[:12]}"
        self.sql(f"CREATE DATABASE {name}")
        return replace(self, name=name)

    def is_up(self):
        try:
            self.connect().close()
        except self.connection_error:
            return False
        return True


class Server:
    """A process that can be stopped and started again. As a context, it runs inside the block."""

    def __init__(self, command, log, is_ready, stop_signal=signal.SIGTERM, **popen):
        self.log = log
        self._command, self._is_ready, self._stop_signal, self._popen = command, is_ready, stop_signal, popen

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._process = subprocess.Popen(self._command, cwd=self.log.parent, **streams, **self._popen)
        try:
            self.wait_until(self._is_ready, "the server to start", START_TIMEOUT_SECONDS)
        except BaseException:
            self.stop()
            raise

    def stop(self, how=None):
        self._process.send_signal(how or self._stop_signal)
        try:
            self._process.wait(60)
        finally:
            self._process.kill()

    def wait_until(self, condition, what, timeout_seconds=60):
        """Shows the server's log if it ends first, or if the time runs out."""

        def holds():
            assert self._process.poll() is None, f"ended while waiting for {what}:\n{self.log.read_text()}"
            return condition()

        try:
            return wait_until(holds, what, timeout_seconds)
        except TimeoutError as error:
            error.add_note(self.log.read_text())
            raise
