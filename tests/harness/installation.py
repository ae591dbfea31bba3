"""The packaged commands: installing them with no index, and running them where the build environment is not."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import program
from harness.servers import installed, prepare
from tools.provision import CACHE

# Outside any virtual environment, as `pip install --user` wants.
PYTHON = Path(sys.base_prefix) / "bin/python"
# These mounts are seen by the one command only. /etc goes last, as the others may need it.
HIDE = 'mount -nt tmpfs none "$1" && mount -nt tmpfs none "$2" && mount -n --bind "$3" /etc && shift 3 && exec "$@"'


def wheel():
    return installed("LAKELOAD_WHEEL")


def uv():
    """Meltano's own."""
    return installed("LAKELOAD_MELTANO") / "uv"


def offline(home):
    """The variables of a new user, whose installers have nowhere to fetch from."""
    return {
        "HOME": str(home),
        "PATH": os.defpath,
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_INDEX": "1",
        "UV_NO_CONFIG": "1",
        "UV_OFFLINE": "1",
        "UV_PYTHON_DOWNLOADS": "never",
    }


def install(installer, requirement, home):
    """Installs under this folder, as "pip", "pip --user", "uv pip" or "uv tool". A build finds the warm cache."""
    venv, pip = home / "venv", [PYTHON, "-m", "pip"]
    command, commands = {
        "pip": ([*pip, "--python", venv / "bin/python", "install"], venv / "bin"),
        "pip --user": ([*pip, "install", "--user"], home / ".local/bin"),
        "uv pip": ([uv(), "pip", "install", "--python", venv / "bin/python"], venv / "bin"),
        "uv tool": ([uv(), "tool", "install", "--python", PYTHON], home / ".local/bin"),
    }[installer]
    # ccache's hashes take in the locale.
    inherited = {name: value for name, value in os.environ.items() if name.startswith(("PATH", "LANG", "LC_"))}
    variables = offline(home) | inherited
    variables |= {
        "XDG_CACHE_HOME": str(CACHE.parent),
        "PIP_CACHE_DIR": str(home / "pip-cache"),
        "UV_CACHE_DIR": str(home / "uv-cache"),
    }
    prepare([PYTHON, "-m", "venv", "--without-pip", venv])
    prepare([*command, requirement], cwd=home, env=variables)
    return commands


@dataclass(frozen=True)
class BareMachine:
    """A mount namespace without the checkout or the cache, so with no Python either. Its /etc is `etc`."""

    etc: Path

    def start(self, *command, env=None):
        namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c", HIDE, "sh", program.ROOT, CACHE, self.etc]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        variables = {"PATH": os.defpath} | (env or {})
        return subprocess.Popen([*namespace, *command], cwd=self.etc.parent, env=variables, **pipes)

    def run(self, *command, stdin=b"", code=0, env=None):
        return program.finish(self.start(*command, env=env), stdin, code)
