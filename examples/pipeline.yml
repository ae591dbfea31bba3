# lakeload run examples/pipeline.yml
dest: ../lake
tables:
  - {source: products, table: core.products, key: sku}
  - {source: customer_changes.csv, table: core.customers, key: id, op_column: op, order_by: change_ts}
