"""Running `lakeload maintain`, and making a lake table's past older than it is."""

import json
import os
import re
from contextlib import contextmanager

from harness.steps import paused

DAY_SECONDS = 86_400
# Keeps nothing but the latest version, and the files of pending and running loads.
NO_PAST = ("--retain", "0", "--retain-changes", "0", "--force")


def maintain(dest, *flags, **options):
    """Maintains the table `t`, and returns its report."""
    return dest.run("maintain", dest.name("t"), "--json", *flags, **options).table


@contextmanager
def paused_maintenance(lake, at, *flags):
    """Holds it before the step "N:PATTERN". Yields a function that lets it end, and gives its report."""
    with paused(lake.start("maintain", "t", "--json", *flags, fault=f"stop_before:{at}")) as resume:
        yield lambda: resume().table


def let_days_pass(folder, days):
    """Moves back the times of the files, and those in commits and manifests. Those in checkpoints stay."""

    def earlier(match):
        return f"{match[1]}{int(match[2]) - days * DAY_SECONDS * 1000}"

    for path in folder.rglob("*"):
        modified = path.stat().st_mtime - days * DAY_SECONDS
        if path.suffix == ".json":
            path.write_text(
                re.sub(r'("(?:deletionTimestamp|timestamp|sealed_at_ms)": ?)(\d+)', earlier, path.read_text())
            )
        os.utime(path, (modified, modified))


def data_files(table):
    """The Parquet files and deletion vectors, outside the log and the ledger."""
    found = {path.relative_to(table) for path in table.rglob("*") if path.suffix in (".parquet", ".bin")}
    return {str(path) for path in found if path.parts[0] not in ("_delta_log", "_lakeload")}


def live_files(lake):
    return {os.path.relpath(uri.removeprefix("file://"), lake.path("t")) for uri in lake.delta("t").file_uris()}


def staged_files(table, number):
    (manifest,) = table.glob(f"_lakeload/*/{number:020}.json")
    return {file["path"] for file in json.loads(manifest.read_text())["files"]}
