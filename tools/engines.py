"""What the slow suites and the stand-in warehouse run on: Spark, its Delta jars and a JDK."""

from __future__ import annotations

import shutil
from pathlib import Path

from tools.provision import cached, conda_environment, python_environment
from tools.shell import ROOT, run


def engines_python() -> Path:
    return python_environment("engines", "tests/requirements.txt", "tests/engines/requirements.txt") / "python"


def engine_variables() -> dict[str, str]:
    java = conda_environment("java", "tools/environments/java.yml")
    java_home = {"JAVA_HOME": str(java / "lib/jvm")}
    coordinates = (ROOT / "tests/engines/jars.txt").read_text()

    def fetch_jars(folder: Path) -> None:
        # The machine's own Maven comes first, as its Java knows the machine's mirrors and certificates.
        installed = shutil.which("mvn")
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"
        for artifact in coordinates.split():
            arguments = ["--batch-mode", "--quiet", goal, f"-Dartifact={artifact}", f"-DoutputDirectory={folder}"]
            run(installed or java / "bin/mvn", *arguments, env=None if installed else java_home)

    return java_home | {"LAKELOAD_SPARK_JARS": str(cached("jars", coordinates, fetch_jars))}
