"""Serves the stand-in warehouse on loopback until SIGTERM or SIGINT."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from warehouse.server import Server
from warehouse.settings import WAREHOUSE_ID
from warehouse.spark import jvm_process, start_spark, stop_spark
from warehouse.sql.engine import Engine, Query
from warehouse.unity import ADMIN, Unity
from warehouse.workspace import Workspace


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m warehouse", description=__doc__)
    parser.add_argument("--jars", type=Path, required=True, metavar="DIR", help="the folder with Delta Lake's jars")
    parser.add_argument("--data", type=Path, metavar="DIR", help="a new or empty folder to keep (default: temporary)")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: any free port")
    arguments = parser.parse_args()
    if not any(arguments.jars.glob("*delta-spark*.jar")):
        parser.error(f"{arguments.jars} has no delta-spark jar; tests/engines/jars.txt lists what is needed")
    if arguments.data and arguments.data.exists() and any(arguments.data.iterdir()):
        parser.error(f"{arguments.data} is not empty; the catalog lives in memory, so old data cannot be served")
    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which(f"{java_home}/bin/java" if java_home else "java"):
        parser.error("Java 17 or later is needed, in JAVA_HOME or on PATH")
    return arguments


def stop_on_signals(signals_seen: list[int]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _frame: signals_seen.append(received))


def main() -> int:
    arguments = parse_arguments()
    # The JVM inherits standard output, which must carry the one line and nothing else.
    announcement = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signals_seen: list[int] = []
    stop_on_signals(signals_seen)

    with ExitStack() as cleanup:
        data_dir = Path(arguments.data or cleanup.enter_context(tempfile.TemporaryDirectory(prefix="warehouse-")))
        data_dir = data_dir.resolve()
        data_dir.mkdir(parents=True, exist_ok=True)
        server = cleanup.enter_context(Server(arguments.port))
        spark = start_spark(sorted(arguments.jars.resolve().glob("*.jar")), data_dir)
        cleanup.callback(stop_spark, spark)
        stop_on_signals(signals_seen)  # Again, because PySpark has taken SIGINT.

        unity = Unity(data_dir)
        engine = Engine(spark, unity)
        engine.execute(Query("start", "SELECT 1"))  # Jars that do not match Spark fail here, not in a test.
        workspace = Workspace(server.url, engine, unity)
        server.handle = workspace.handle
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cleanup.callback(server.shutdown)

        token = workspace.auth.credentials[ADMIN].token
        variables = f"DATABRICKS_HOST={server.url} DATABRICKS_TOKEN={token} DATABRICKS_WAREHOUSE_ID={WAREHOUSE_ID}"
        print("export", variables, file=announcement, flush=True)
        while not signals_seen:
            if jvm_process().poll() is not None:
                print("warehouse: Spark's JVM has exited", file=sys.stderr)
                return 1
            time.sleep(0.1)
    return 0


if __name__ == "__main__":
    sys.exit(main())
