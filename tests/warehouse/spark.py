"""Starts and stops the one local Spark, tuned for many tiny statements on few cores."""

import os
import subprocess
import sys
from pathlib import Path

from pyspark import SparkContext
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

_SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",  # Failures reach the client; logged, each would be pages of stack trace.
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.catalogImplementation": "in-memory",
    # A warehouse's defaults.
    "spark.sql.sources.default": "delta",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.datetimeRebaseModeInRead": "LEGACY",
    # The vectorized reader fails on a VARIANT column in a table with deletion vectors.
    "spark.sql.parquet.enableVectorizedReader": "false",
    # With a few rows, planning, compiling and scheduling cost far more than running.
    "spark.sql.shuffle.partitions": "1",
    "spark.default.parallelism": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",  # Else VACUUM runs 10,000 tasks.
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.ui.retainedExecutions": "10",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.broadcast.compress": "false",
    "spark.shuffle.compress": "false",
    "spark.sql.codegen.cache.maxEntries": "1000",
}
# The optimizing JIT compiler and parallel collectors would compete with the statements for the cores.
_JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -Xms1g -Duser.timezone=UTC"


def start_spark(jars: list[Path], data_dir: Path) -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
    os.environ.pop("SPARK_HOME", None)  # Another installation would not match the Delta jars.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).disabled = True
    locations = {
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.extraJavaOptions": _JVM_OPTIONS,
        "spark.sql.warehouse.dir": str(data_dir / "tables"),
        "spark.local.dir": str(data_dir / "scratch"),
    }
    return SparkSession.builder.appName("standin-warehouse").config(map=_SETTINGS | locations).getOrCreate()


def jvm_process() -> subprocess.Popen[bytes]:
    return SparkContext._gateway.proc


def stop_spark(spark: SparkSession) -> None:
    """Returns once the JVM has exited."""
    jvm = jvm_process()
    try:
        if jvm.poll() is None:
            spark.stop()
    finally:
        jvm.stdin.close()  # The JVM exits at the end of its input, so it also follows a killed parent.
        try:
            jvm.wait(timeout=20)
        except subprocess.TimeoutExpired:
            jvm.kill()
            jvm.wait()
