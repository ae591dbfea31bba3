"""A stand-in for a Databricks SQL warehouse that runs its SQL on Apache Spark with Delta Lake."""
