"""The orders as a PostgreSQL table, and changes to it."""

import csv
import json
import subprocess
import sys
from pathlib import Path

from bench import orders
from bench.workspace import input_file
from harness.postgres import Database
from harness.servers import installed

CHANGES_PER_TRANSACTION = 10
_CREATE = """DROP TABLE IF EXISTS orders;
CREATE TABLE orders (order_id bigint NOT NULL, customer_id bigint, status text, amount numeric(18, 2), quantity bigint,
    discount float8, is_gift boolean, email text, note text, order_date date, source_updated_at timestamptz,
    shipping jsonb) WITH (autovacuum_enabled = off)"""
_VALUES = ", ".join(list(orders.row(0))[1:])
# Each transaction inserts two orders, updates seven that lie scattered, and deletes one. Keys that end in 0 are only
# ever deleted, and those that end in 1 to 7 only updated, so that every statement finds its rows.
_CHANGE = """DO $$
DECLARE tens bigint;
BEGIN
  FOR n IN 0..{transactions} - 1 LOOP
    tens := n::bigint * 1000003 % ({rows} / 10) * 10;
    INSERT INTO orders SELECT {rows} + 2 * n + order_id % 2, {values} FROM orders
    WHERE order_id IN (tens + 8, tens + 9);
    FOR digit IN 1..7 LOOP
      UPDATE orders SET status = 'delivered', amount = amount + 1, source_updated_at = source_updated_at + '1 day'
      WHERE order_id = (tens + 70010 * digit) % ({rows} / 10 * 10) + digit;
    END LOOP;
    DELETE FROM orders WHERE order_id = tens;
    COMMIT;
  END LOOP;
END $$"""


def client(name: str) -> Path:
    return Path(installed("LAKELOAD_POSTGRES"), "bin", name)


def psql(database: Database, statement: str) -> list[str | Path]:
    return [client("psql"), "--no-psqlrc", "--quiet", "--dbname", database.url, "--command", statement]


def create(database: Database, rows: int, copies: int = 1) -> None:
    """Further copies of the rows differ only in their keys."""

    def write(path: Path) -> None:
        with path.open("w", newline="") as file:
            writer = csv.writer(file)
            for row in map(orders.row, range(rows)):
                writer.writerow((row | {"shipping": json.dumps(row["shipping"])}).values())

    database.sql(_CREATE)
    with input_file(f"order-table-{rows}.csv", write).open() as file:
        subprocess.run(psql(database, "COPY orders FROM STDIN (FORMAT csv, ENCODING utf8)"), stdin=file, check=True)
    for copy in range(1, copies):
        originals = f"FROM orders WHERE order_id < {rows} LIMIT {rows}"
        database.sql(f"INSERT INTO orders SELECT order_id + {copy * rows}, {_VALUES} {originals}")
    database.sql("ALTER TABLE orders ADD PRIMARY KEY (order_id)")
    database.sql("VACUUM (FREEZE, ANALYZE) orders")
    database.sql("CHECKPOINT")


def change(database: Database, rows: int, changes: int) -> int:
    """Makes at most as many changes as the table had `rows` when it was created. Returns the number of transactions."""
    transactions = changes // CHANGES_PER_TRANSACTION
    database.sql(_CHANGE.format(rows=rows, transactions=transactions, values=_VALUES))
    return transactions


def check_copies(database: Database, *tables: Path) -> None:
    """Fails unless each Delta table holds the rows that psql reads."""
    with subprocess.Popen(psql(database, "COPY orders TO STDOUT (FORMAT csv)"), stdout=subprocess.PIPE) as source:
        subprocess.run([sys.executable, "-m", "bench.copied_rows", *tables], stdin=source.stdout, check=True)
