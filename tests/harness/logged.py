"""Loading from PostgreSQL's log, and looking at what that leaves in the server."""

from harness.kafka_events import live_rows
from warehouse.client import wait_until

# Too large to stay in its row, however it is compressed.
LARGE = "".join(f"{number * 7919 % 100_003:x}" for number in range(4000))


def from_log(database, *options, table="t"):
    """The arguments of a load."""
    return database.url, "--source-table", table, "--capture", "log", *options


def make_t(database, rows=2):
    database.sql(f"CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT generate_series(1, {rows}), 'a'")
    return database


def live(dest, table="t", *columns):
    """The rows that an upsert has not deleted, or those that are current in a history."""
    return live_rows(dest, table, columns or ("id", "v"))


def slots(database):
    query = "SELECT slot_name FROM pg_replication_slots WHERE database = current_database() ORDER BY 1"
    return [name for (name,) in database.sql(query)]


def publications(database):
    return [name for (name,) in database.sql("SELECT pubname FROM pg_publication ORDER BY 1")]


def published(database):
    return [name for (name,) in database.sql("SELECT tablename FROM pg_publication_tables ORDER BY 1")]


def end_of_log(database):
    return int(database.sql("SELECT pg_current_wal_lsn() - '0/0'")[0][0])


def confirmed(database):
    """Where the database's one lasting slot stands."""
    mine = "database = current_database() AND NOT temporary"
    ((lsn,),) = database.sql(f"SELECT confirmed_flush_lsn - '0/0' FROM pg_replication_slots WHERE {mine}")
    return int(lsn)


def wait_for_release(database):
    """Waits until the server has noticed that every reader of a slot is gone."""
    query = "SELECT FROM pg_replication_slots WHERE database = current_database() AND active"
    wait_until(lambda: database.sql(f"SELECT NOT EXISTS ({query})")[0][0], "the slots to be let go")
