-- A small shop in PostgreSQL, for docs/guides/capture.md.
CREATE TABLE stores (id integer PRIMARY KEY, city text NOT NULL);
CREATE TABLE stock (sku text PRIMARY KEY, units integer NOT NULL);
CREATE TABLE customers (id integer PRIMARY KEY, name text NOT NULL, city text);
CREATE TABLE payments (id integer PRIMARY KEY, order_id integer NOT NULL, amount numeric(8,2) NOT NULL);
CREATE TABLE orders (
  id integer PRIMARY KEY,
  status text NOT NULL,
  total numeric(8,2) NOT NULL,
  updated_at timestamptz NOT NULL DEFAULT now()
);

INSERT INTO stores VALUES (1, 'Zürich'), (2, 'Boston');
INSERT INTO stock VALUES ('00412', 12), ('00413', 4), ('07781', 0);
INSERT INTO customers VALUES (1, 'Corner Bakery', 'Lisbon'), (2, 'Harbour Books', 'Cork');
INSERT INTO payments VALUES (1, 1002, 8.75);
INSERT INTO orders VALUES
  (1001, 'new', 64.40, '2026-03-01T08:15:00Z'),
  (1002, 'paid', 8.75, '2026-03-01T15:02:31Z'),
  (1003, 'new', 19.99, '2026-03-02T16:45:10Z');
