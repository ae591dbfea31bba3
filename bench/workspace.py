"""Where the workloads find the program, and keep their files."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build/bench"
LAKELOAD = Path(os.environ.get("LAKELOAD_BUILD", ROOT / "build/release"), "lakeload")


def input_file(name: str, write: Callable[[Path], object]) -> Path:
    """Writes the file on first use."""
    path = WORK / name
    if not path.exists():
        print(f"writing {name}", file=sys.stderr)
        WORK.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        write(draft)
        draft.rename(path)
    return path


def run_apart(module: str, *arguments: object) -> None:
    """For work that needs much memory, since a contender inherits this process's peak."""
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], check=True)


def parquet_orders(*recipe: object) -> Path:
    """`bench.order_files` explains the recipe."""
    name = f"orders-{'-'.join(map(str, recipe))}.parquet"
    return input_file(name, lambda path: run_apart("bench.order_files", path, *recipe))
