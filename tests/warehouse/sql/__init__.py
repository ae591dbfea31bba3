"""Databricks SQL on open-source Spark: rewrites what differs and emulates what is missing."""
