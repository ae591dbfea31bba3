"""Reads a table's JSON commits directly, which takes a millisecond where asking Spark takes a job."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Commit:
    info: dict[str, Any]
    metadata: dict[str, Any] | None

    @property
    def note(self) -> dict[str, Any]:
        """What `commit_note` stored with the commit; empty if another writer made it."""
        text = self.info.get("userMetadata", "")
        return json.loads(text) if text.startswith('{"standin_statement"') else {}


def commit_note(statement_id: str, copied_files: list[str] | None = None) -> str:
    """The userMetadata for a statement's commit. Being part of the commit, it lands exactly when the rows do."""
    return json.dumps({"standin_statement": statement_id, "copied_files": copied_files or []})


class DeltaLog:
    """The log as it was when this was made. Nothing expires within a stand-in's life, so no checkpoint is read."""

    def __init__(self, location: Path) -> None:
        files = sorted((location / "_delta_log").glob("[0-9]" * 20 + ".json"))
        self.commits = [_read_commit(file, file.stat().st_mtime_ns) for file in files]

    def metadata(self) -> dict[str, Any]:
        return next(commit.metadata for commit in reversed(self.commits) if commit.metadata)

    def copied_files(self) -> set[str]:
        return {file for commit in self.commits for file in commit.note.get("copied_files", [])}

    def commit_of(self, statement_id: str) -> Commit | None:
        return next((each for each in self.commits if each.note.get("standin_statement") == statement_id), None)

    def rows_inserted_by(self, statement_id: str) -> int:
        commit = self.commit_of(statement_id)
        metrics = commit.info.get("operationMetrics", {}) if commit else {}  # Delta skips an empty commit.
        # REPLACE WHERE counts as output the surviving rows of the files that it rewrites.
        return int(metrics.get("numOutputRows", 0)) - int(metrics.get("numCopiedRows", 0))


@lru_cache(maxsize=8192)
def _read_commit(file: Path, _modified_ns: int) -> Commit:
    """The time is in the cache key because a table that is dropped and created again reuses its paths."""
    actions: dict[str, Any] = {}
    for line in file.read_bytes().splitlines():
        actions.update(json.loads(line))
    return Commit(actions.get("commitInfo", {}), actions.get("metaData"))
