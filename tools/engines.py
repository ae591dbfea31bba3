"""What the slow suites and the stand-in warehouse run on: Spark, Kafka, Debezium, a JDK, databases and Meltano."""

from __future__ import annotations

import shutil
from pathlib import Path

from tools.provision import cached, conda_environment, python_environment
from tools.shell import ROOT, run


def engines_python() -> Path:
    return python_environment("engines", "tests/requirements.txt", "tests/engines/requirements.txt") / "python"


def spark_variables() -> dict[str, str]:
    """Installs what the stand-in warehouse needs, and says where it is."""
    coordinates = (ROOT / "tests/engines/jars.txt").read_text()

    def fetch_jars(folder: Path) -> None:
        for artifact in coordinates.split():
            _maven("copy", f"-Dartifact={artifact}", f"-DoutputDirectory={folder}")

    return _java_home() | {"LAKELOAD_SPARK_JARS": str(cached("jars", coordinates, fetch_jars))}


def postgres_variables() -> dict[str, str]:
    return {"LAKELOAD_POSTGRES": str(conda_environment("postgres", "tools/environments/postgres.yml"))}


def engine_variables() -> dict[str, str]:
    """Installs every server of the slow suites, and says where they are."""
    project = ROOT / "tools/environments/kafka.xml"

    def fetch_jars(folder: Path) -> None:
        _maven("copy-dependencies", f"--file={project}", "-DincludeScope=runtime", f"-DoutputDirectory={folder}")

    return (
        spark_variables()
        | postgres_variables()
        | {
            "LAKELOAD_KAFKA_JARS": str(cached("kafka", project.read_text(), fetch_jars)),
            "LAKELOAD_MYSQL": str(conda_environment("mysql", "tools/environments/mysql.yml")),
            "LAKELOAD_ODBC": str(conda_environment("odbc", "tools/environments/odbc.yml")),
            "LAKELOAD_MELTANO": str(python_environment("meltano", "tests/engines/meltano-requirements.txt")),
        }
    )


def _java() -> Path:
    return conda_environment("java", "tools/environments/java.yml")


def _java_home() -> dict[str, str]:
    return {"JAVA_HOME": str(_java() / "lib/jvm")}


def _maven(goal: str, *options: str) -> None:
    """Runs a goal of the dependency plugin."""
    # The machine's own Maven comes first, as its Java knows the machine's mirrors and certificates.
    installed = shutil.which("mvn")
    arguments = ["--batch-mode", "--quiet", f"org.apache.maven.plugins:maven-dependency-plugin:3.6.1:{goal}", *options]
    run(installed or _java() / "bin/mvn", *arguments, env=None if installed else _java_home())
