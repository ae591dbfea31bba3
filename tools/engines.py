"""What the slow suites and the stand-in warehouse run on: Spark, Kafka, Debezium, databases, buckets and Meltano."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from tools.provision import cached, conda_environment, python_environment
from tools.shell import ROOT, run

AZURITE = "azurite@3.37.0"
FAKE_GCS = "github.com/fsouza/fake-gcs-server@v1.56.1"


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


def bucket_variables() -> dict[str, str]:
    tools = conda_environment("buckets", "tools/environments/buckets.yml")
    path = {"PATH": f"{tools / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    def install_azurite(folder: Path) -> None:
        quietly = ["--silent", "--no-audit", "--no-fund", "--no-update-notifier"]
        run("npm", "install", *quietly, "--ignore-scripts", "--prefix", folder, AZURITE, env=path)

    def install_fake_gcs(folder: Path) -> None:
        quickly = ["-tags=disable_grpc_modules", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"]
        settings = {"GOBIN": str(folder), "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}
        run("go", "install", *quickly, FAKE_GCS, env=path | settings)

    return {
        "LAKELOAD_BUCKET_TOOLS": str(tools),
        "LAKELOAD_AZURITE": str(cached("azurite", AZURITE, install_azurite)),
        "LAKELOAD_FAKE_GCS": str(cached("fake-gcs", FAKE_GCS, install_fake_gcs)),
    }


def engine_variables() -> dict[str, str]:
    """Installs every server of the slow suites, and says where they are."""
    project = ROOT / "tools/environments/kafka.xml"

    def fetch_jars(folder: Path) -> None:
        _maven("copy-dependencies", f"--file={project}", "-DincludeScope=runtime", f"-DoutputDirectory={folder}")

    return (
        spark_variables()
        | postgres_variables()
        | bucket_variables()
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
