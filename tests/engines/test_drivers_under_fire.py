"""Every capture from MySQL and through ODBC ends equal to its source, although clients write and runs are killed."""

import os

import pymysql
import pytest

from harness.busy_table import BusyTable, PostgresTable, capture_under_fire
from harness.odbc import odbc_url

# It also chooses the table's mode and deletes. Set it to try others.
SEED = int(os.environ.get("CAPTURE_SEED", 0))
CAPTURES = ["full", "cursor", "diff"]


class MysqlTable(BusyTable):
    now = "NOW(6)"
    time_type = "timestamp(6) NULL"
    # After a mere BEGIN, a statement reads the clock just before InnoDB starts the transaction, and the overlap is 0.
    begin = "START TRANSACTION WITH CONSISTENT SNAPSHOT"
    clashes = (pymysql.IntegrityError, pymysql.OperationalError)

    def __init__(self, database):
        self.database, self.url = database, database.url
        super().__init__()

    def connect(self):
        connection = self.database.connect()
        # Otherwise a long transaction would lock the gaps between keys, and hold up the short ones.
        connection.cursor().execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        return connection


@pytest.mark.parametrize(("seed", "capture"), list(enumerate([*CAPTURES, "trigger"], SEED)))
def test_mysql_ends_equal_after_kills_amid_long_and_rolled_back_transactions(lake, mysql, capture, seed):
    capture_under_fire(MysqlTable(mysql), lake, capture, seed)


@pytest.mark.parametrize(("seed", "capture"), list(enumerate(CAPTURES, SEED + 1)))
def test_odbc_ends_equal_after_kills_amid_long_and_rolled_back_transactions(lake, database, capture, seed):
    table = PostgresTable(database)
    table.url = odbc_url(database)
    capture_under_fire(table, lake, capture, seed)
