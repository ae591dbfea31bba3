"""Looking at a lake table's files directly."""

import json


def contents(folder, with_accounts=False):
    """Everything below the folder: a file's bytes, or None for a folder.

    Even a run that fails or loads nothing is accounted for, in the audit table and beside the ledger.
    """
    paths = (path for path in folder.rglob("*") if with_accounts or not is_account(path.relative_to(folder)))
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


def is_account(path):
    return path.parts[0] == "lakeload" or path.name == "activity.json"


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


def last_version(table):
    return max(int(path.name[:20]) for path in table.glob(f"_delta_log/{'?' * 20}.json"))


def commit_by_hand(table, *lines):
    """Plays another writer. Returns the new version."""
    version = last_version(table) + 1
    commit_path(table, version).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return version


def alter_by_hand(table, properties, features=(), first=()):
    """Commits the table's first metadata with these properties, and these writer features if there are any."""
    (metadata,) = actions(table, 0, "metaData")
    lines = [*first, {"metaData": metadata | {"configuration": metadata["configuration"] | properties}}]
    if features:
        lines.append({"protocol": {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": list(features)}})
    return commit_by_hand(table, *lines)
