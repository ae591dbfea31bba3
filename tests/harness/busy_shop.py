"""A PostgreSQL database that several clients keep changing, in every way that a loader of changes can get wrong."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psycopg

# Every write gives its row a new `revision`, so the journal knows each version that was committed.
COLUMNS = {
    "accounts": ("id", "revision", "name"),
    "order_lines": ("order_id", "line", "revision"),
    "documents": ("id", "revision", "body"),
    "baskets": ("id", "revision"),
}
SETUP = """
CREATE SEQUENCE revisions;
CREATE TABLE accounts (id int PRIMARY KEY, revision bigint NOT NULL DEFAULT nextval('revisions'), name text);
CREATE TABLE order_lines (
    order_id int, line int, revision bigint NOT NULL DEFAULT nextval('revisions'), PRIMARY KEY (order_id, line));
CREATE TABLE documents (id int PRIMARY KEY, revision bigint NOT NULL DEFAULT nextval('revisions'), body text NOT NULL);
ALTER TABLE documents ALTER body SET STORAGE EXTERNAL;
CREATE TABLE baskets (id int PRIMARY KEY, revision bigint NOT NULL DEFAULT nextval('revisions'));

CREATE SCHEMA audit;
CREATE TABLE audit.journal (revision bigint PRIMARY KEY, source text, id int);
CREATE FUNCTION audit.note() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN INSERT INTO audit.journal VALUES (NEW.revision, TG_TABLE_NAME, NEW.id); RETURN NULL; END';
CREATE TRIGGER note AFTER INSERT OR UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION audit.note();
CREATE TRIGGER note AFTER INSERT OR UPDATE ON documents FOR EACH ROW EXECUTE FUNCTION audit.note();
CREATE TRIGGER note AFTER INSERT OR UPDATE ON baskets FOR EACH ROW EXECUTE FUNCTION audit.note();

INSERT INTO accounts (id, name) SELECT n, 'first' FROM generate_series(1, 40) n;
INSERT INTO order_lines SELECT n / 3, n % 3 FROM generate_series(1, 40) n;
INSERT INTO documents (id, body) SELECT n, repeat(md5(n::text), 100) FROM generate_series(1, 40) n;
INSERT INTO baskets SELECT generate_series(1, 40);
"""
KEYS = 80
WRITES = [
    "INSERT INTO accounts (id, name) VALUES ({a}, 'new') ON CONFLICT DO NOTHING",
    "UPDATE accounts SET revision = DEFAULT, name = nullif('n' || {b} % 4, 'n0') WHERE id = {a}",
    "UPDATE accounts SET revision = DEFAULT, id = {b} WHERE id = {a}",
    "DELETE FROM accounts WHERE id = {a}",
    "DELETE FROM accounts WHERE id = {a}; INSERT INTO accounts (id, name) VALUES ({a}, 'again')",
    "INSERT INTO order_lines VALUES ({a} / 3, {b} % 3) ON CONFLICT DO NOTHING",
    "UPDATE order_lines SET revision = DEFAULT WHERE order_id = {a} / 3",
    "UPDATE order_lines SET revision = DEFAULT, order_id = {b} / 3 WHERE (order_id, line) = ({a} / 3, {a} % 3)",
    "DELETE FROM order_lines WHERE (order_id, line) = ({a} / 3, {b} % 3)",
    "INSERT INTO documents (id, body) VALUES ({a}, repeat(md5(random()::text), 100)) ON CONFLICT DO NOTHING",
    "UPDATE documents SET revision = DEFAULT WHERE id = {a}",
    "UPDATE documents SET revision = DEFAULT, body = repeat(md5(random()::text), 100) WHERE id = {a}",
    "UPDATE documents SET revision = DEFAULT, id = {b} WHERE id = {a}",
    "DELETE FROM documents WHERE id = {a}",
    "INSERT INTO baskets VALUES ({a}) ON CONFLICT (id) DO UPDATE SET revision = DEFAULT",
]


@contextmanager
def writing(database, clients=3):
    """The clients write while the block runs."""
    done = threading.Event()
    with ThreadPoolExecutor(clients) as pool:
        writers = [pool.submit(_write, database, random.Random(seed), done) for seed in range(clients)]
        try:
            yield
        finally:
            done.set()
    for writer in writers:
        writer.result()


def _write(database, chance, done):
    clashes = psycopg.errors.UniqueViolation, psycopg.errors.DeadlockDetected
    with database.connect() as connection:
        connection.execute("SET deadlock_timeout = '20ms'")
        while not done.is_set():
            with suppress(*clashes), connection.transaction(force_rollback=chance.random() < 0.2):
                for statement in chance.choices(WRITES, k=chance.randint(1, 4)):
                    connection.execute(statement.format(a=chance.randint(1, KEYS), b=chance.randint(1, KEYS)))
                    # Transactions overlap, so they commit in another order than that of their changes.
                    done.wait(chance.random() / 100)


def source_rows(database, table):
    return sorted(database.sql(f"SELECT {', '.join(COLUMNS[table])} FROM {table}"))


def versions(database, table):
    """Each (id, revision) that the table has ever had."""
    return sorted(database.sql("SELECT id, revision FROM audit.journal WHERE source = %s", [table]))
