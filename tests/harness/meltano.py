"""A real Meltano project, with tap-postgres and the shipped definition of the target. It reaches only loopback."""

import json
import os
import shutil
import subprocess

from harness import program
from harness.installation import offline
from harness.servers import installed

DEFINITION = program.ROOT / "meltano/target-databricks.yml"
TAP, TARGET = "tap-postgres", "target-databricks"
STATE_ID = f"dev:{TAP}-to-{TARGET}"
QUIET = {
    "MELTANO_SEND_ANONYMOUS_USAGE_STATS": "false",
    "MELTANO_DISABLE_TRACKING": "true",
    "MELTANO_CLI_DISABLE_VERSION_CHECK": "true",
    # Nothing here should ask the Hub. What does finds no URL to ask.
    "MELTANO_HUB_URL": "no-hub",
}


def read_yaml(path):
    """With the parser of Meltano's environment. To write YAML, JSON will do."""
    script = "import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)"
    python = installed("LAKELOAD_MELTANO") / "python"
    return json.loads(subprocess.check_output([python, "-c", script], input=path.read_bytes()))


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.variables = offline(folder) | QUIET

    @classmethod
    def with_target(cls, folder, pip_url):
        """A new project, to which the target is added and installed as docs/guides/meltano.md says."""
        project = cls(folder)
        settings = {"default_environment": "dev", "environments": [{"name": "dev"}], "project_id": "tests"}
        (folder / "meltano.yml").write_text(json.dumps(settings | {"send_anonymous_usage_stats": False}))
        project.meltano("add", "--plugin-type", "loader", TARGET, "--from-ref", DEFINITION, "--no-install")
        settings = read_yaml(folder / "meltano.yml")
        settings["plugins"]["loaders"][0]["pip_url"] = str(pip_url)
        (folder / "meltano.yml").write_text(json.dumps(settings))
        project.meltano("install")
        return project

    def copy(self, folder, database, tap=None, metadata=None, **target):
        """A project with no state yet, that shares this one's installation.

        `tap` and `target` are the plugins' settings, and `metadata` is that of the tap's streams.
        """
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns("loaders", ".cache"))
        os.symlink(self.folder / ".meltano/loaders", folder / ".meltano/loaders")
        login = {"host": database.host, "port": database.port, "user": database.user, "password": database.password}
        extractor = {
            "name": TAP,
            "namespace": "tap_postgres",
            "executable": str(installed("LAKELOAD_MELTANO") / TAP),
            "capabilities": ["catalog", "discover", "state"],
            "config": login | {"database": database.name, "filter_schemas": ["public"]} | (tap or {}),
            "metadata": metadata or {},
        }
        settings = read_yaml(folder / "meltano.yml")
        settings["plugins"]["extractors"] = [extractor]
        settings["plugins"]["loaders"][0]["config"] = target
        (folder / "meltano.yml").write_text(json.dumps(settings))
        return Project(folder)

    def meltano(self, *arguments, code=0):
        command = [installed("LAKELOAD_MELTANO") / "meltano", *arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return program.finish(subprocess.Popen(command, cwd=self.folder, env=self.variables, **pipes), code=code)

    def run(self, code=0):
        """Runs the tap into the target, and returns Meltano's log events of the target's lines."""
        log = self.meltano("--log-format=json", "run", TAP, TARGET, code=code).stderr
        events = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
        return [event for event in events if event.get("name") == TARGET]

    def bookmarks(self):
        return json.loads(self.meltano("state", "get", STATE_ID).stdout)["singer_state"]["bookmarks"]
