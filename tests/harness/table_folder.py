"""Looking at a lake table's files directly."""

import json


def contents(folder):
    """Everything below the folder: a file's bytes, or None for a folder."""
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def commit_path(table, version):
    return table / "_delta_log" / f"{version:020}.json"


def actions(table, version, kind):
    lines = map(json.loads, commit_path(table, version).read_text().splitlines())
    return [line[kind] for line in lines if kind in line]


def checkpoint_versions(table):
    return sorted(int(path.name[:20]) for path in table.glob("_delta_log/*.checkpoint.parquet"))


def delete_commits_before(table, version):
    """What a log cleanup does once that version has a checkpoint."""
    for earlier in range(version):
        commit_path(table, earlier).unlink(missing_ok=True)
