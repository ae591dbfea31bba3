"""Short ways to put a few rows into the table `t`. Each call is a new load, since a pipe is never a rerun."""

import io

import pyarrow.parquet as pq


def feed_csv(dest, text, *flags, **options):
    return dest.load("-", "--format", "csv", "--table", "t", *flags, stdin=text, **options)


def feed_arrow(dest, table, *flags, **options):
    """For values and types that text cannot spell."""
    parquet = io.BytesIO()
    pq.write_table(table, parquet)
    return dest.load("-", "--format", "parquet", "--table", "t", *flags, stdin=parquet.getvalue(), **options)
