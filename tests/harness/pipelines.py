"""Sources for pipelines, and what a run of one reports."""

import sqlite3
from contextlib import closing


def sqlite_script(path, script):
    with closing(sqlite3.connect(path, timeout=60)) as connection:
        connection.executescript(script)
    return path


def numbered(*names):
    """SQL for tables that each have one row, which holds the table's name."""
    return "".join(
        f"CREATE TABLE {name} (id int PRIMARY KEY, v text); INSERT INTO {name} VALUES (1, '{name}');" for name in names
    )


def reports(run):
    """The last report of each table, by its whole name."""
    return {table["table"]: table for table in run.tables}


def statuses(run):
    return {name: table["status"] for name, table in reports(run).items()}
