"""A pipeline of several tables leaves the same tables on every destination."""

from harness.pipelines import numbered, sqlite_script, statuses

PIPELINE = """source: sqlite:shop.db
defaults: {schema: "${SCHEMA}", capture: diff, deletes: hard}
tables:
  - "*"
  - {source_table: stock, table: stock_history, mode: history, deletes: null}
  - {source: prices.csv, key: id}
  - gone
"""


def test_tables_load_side_by_side_past_one_that_fails(dest, write):
    shop = sqlite_script(write("shop.db", ""), numbered("stock", "shops"))
    write("prices.csv", "id,price\n1,5\n")
    arguments = ["run", write("p.yml", PIPELINE), "--json"]
    first = dest.run(*arguments, env={"SCHEMA": dest.schema}, code=2)
    loaded = {dest.name(table): "loaded" for table in ("stock", "shops", "stock_history", "prices")}
    assert statuses(first) == loaded | {dest.name("gone"): "failed"}

    sqlite_script(shop, "DELETE FROM stock; INSERT INTO stock VALUES (2, 'new')")
    write("p.yml", PIPELINE.removesuffix("  - gone\n"))
    dest.run(*arguments, env={"SCHEMA": dest.schema})
    assert dest.rows("stock", "id", "v") == [(2, "new")]
    assert dest.rows("stock_history", "id", "_is_current") == [(1, False), (2, True)]
    assert (dest.rows("shops", "v"), dest.rows("prices", "price")) == ([("shops",)], [(5,)])
