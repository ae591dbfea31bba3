"""Takes the commands and files out of the README and the guides, and follows them as a reader would.

A step is one command of a shell block, or a whole block of any other kind. Each belongs to one test in `WALKS`, which
must take all of its steps in the page's order, or else is in `NOT_RUN`.
"""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from harness import program
from harness.following import watching
from harness.servers import HOST

README = "README.md"
MELTANO, DATABRICKS = "docs/guides/meltano.md", "docs/guides/databricks.md"
CAPTURE, OPERATIONS = "docs/guides/capture.md", "docs/guides/operations.md"
THE_REST = ()

# Each test's page, and a piece of each step that it takes. THE_REST are those that nothing else names.
WALKS = {
    "test_the_readme_in_a_folder": (README, THE_REST),
    "test_the_readme_with_a_tap": (README, ("tap-postgres",)),
    "test_the_readme_with_kafka": (README, ("kafka://",)),
    "test_the_readme_with_a_bucket": (README, ("s3://",)),
    "test_the_readme_with_a_warehouse": (README, ("DATABRICKS_HOST", "databricks:///")),
    "test_the_meltano_guide": (MELTANO, THE_REST),
    "test_the_databricks_guide": (DATABRICKS, THE_REST),
    "test_the_command_for_talend": (DATABRICKS, ("context.night",)),
    "test_the_task_for_airflow": (DATABRICKS, ("from airflow",)),
    "test_the_capture_guide": (CAPTURE, THE_REST),
    "test_the_operations_guide": (OPERATIONS, THE_REST),
}
NOT_RUN = {(README, "./dev test"): "it is what runs these tests"}

NOT_INHERITED = ("LAKELOAD_", "DATABRICKS_", "TARGET_DATABRICKS_", "TAP_", "MELTANO_", "PG")
FENCE = re.compile(r"^ *(```+|~~~+)(.*)\n((?:.*\n)*?) *\1$", re.MULTILINE)


@dataclass(frozen=True)
class Step:
    page: str
    language: str
    text: str


def steps_of(page, text=None):
    steps = []
    for _, language, body in FENCE.findall((program.ROOT / page).read_text() if text is None else text):
        commands = [line for line in body.replace("\\\n", "").splitlines() if line.strip()]
        steps += [Step(page, language, each) for each in (commands if language == "sh" else [body])]
    return steps


def takers(step):
    """The tests that must take the step, or the reason why none does."""
    walks = {test: pieces for test, (page, pieces) in WALKS.items() if page == step.page}
    named = [test for test, pieces in walks.items() if any(piece in step.text for piece in pieces)]
    named += [why for (page, command), why in NOT_RUN.items() if (page, command) == (step.page, _bare(step.text))]
    return named or [test for test, pieces in walks.items() if pieces is THE_REST]


def _bare(command):
    return re.sub(r"\s+# .*", "", command)


class Reader:
    """Someone in a checkout, with lakeload on PATH, at the top of a page."""

    def __init__(self, steps, folder):
        self.left = list(steps)
        self.folder = folder
        self.swaps = {}
        shutil.copytree(program.ROOT / "examples", folder / "examples")
        (folder / "bin").mkdir()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
        self.env = inherited | {"DATABRICKS_CONFIG_FILE": os.devnull, "PATH": f"{folder / 'bin'}:{os.defpath}"}
        for name in ("lakeload", "target-databricks"):
            self.install(program.BUILD / "lakeload", name)

    def install(self, path, name=None):
        link = self.folder / "bin" / (name or path.name)
        link.unlink(missing_ok=True)
        link.symlink_to(path)

    def swap(self, placeholder, value):
        """From here on, the value stands in for this host, URL or name."""
        self.swaps[placeholder] = str(value)

    def fill(self, variables):
        """From here on, these are the values of `NAME=...`."""
        for name, value in variables.items():
            self.swap(f"{name}=...", f"{name}={value}")

    def take(self, language, piece):
        """The text of the next step, which must hold this piece. No address in it may lead off this machine."""
        assert self.left, f"the page has no more steps, and so none with {piece!r}"
        step = self.left.pop(0)
        assert step.language == language and piece in step.text, f"the next step is not {piece!r}, but {step}"
        pattern = "|".join(map(re.escape, sorted(self.swaps, key=len, reverse=True)))
        text = re.sub(pattern, lambda found: self.swaps[found[0]], step.text) if pattern else step.text
        assert "=..." not in _bare(text), f"a placeholder is left in {text}"
        for scheme, host in re.findall(r"(\w+)://(?:[^@/\s]*@)?([^:/\s'\"]*)", text):
            is_local = HOST in self.env.get("AWS_ENDPOINT_URL", "") if scheme == "s3" else host in ("", HOST)
            assert is_local, f"no fixture stands in for {scheme}://{host}"
        return text

    def save(self, language, piece, name):
        (self.folder / name).write_text(self.take(language, piece))

    def run(self, piece):
        """Runs the next command. It must exit 0, or as its comment says: `# exits 1`."""
        command = self.take("sh", piece)
        if command.startswith("export "):
            names = re.findall(r" (\w+)=", _bare(command))
            values = self.shell(f"{command}\nprintenv {' '.join(names)}").stdout.splitlines()
            self.env |= dict(zip(names, values, strict=True))
            return None
        promised = re.search(r"# exits (\d+)", command)
        return self.shell(command, code=int(promised[1]) if promised else 0)

    def following(self, piece):
        """Starts the next command, which runs until it is stopped."""
        return watching(partial(self._start, "exec " + self.take("sh", piece)), self.folder)

    def shell(self, command, code=0):
        """Runs a command that need not be the page's."""
        return program.finish(self._start(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE), code=code)

    def _start(self, command, **streams):
        bash = ["bash", "-euo", "pipefail", "-c", command]
        return subprocess.Popen(bash, cwd=self.folder, env=self.env, stdin=subprocess.PIPE, **streams)


@contextmanager
def reading(test, folder):
    """A reader of the steps that this test must take. Leaving with one untaken fails."""
    page, _ = WALKS[test.__name__]
    reader = Reader([step for step in steps_of(page) if test.__name__ in takers(step)], folder)
    assert reader.left, f"{page} has no step for {test.__name__}"
    yield reader
    assert not reader.left, f"{test.__name__} has not run {reader.left}"
