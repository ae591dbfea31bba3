"""Peers that merge changed orders into a table: `python -m bench.merge_peers deltalake|duckdb TABLE CHANGES [OUTPUT]`.

DuckDB writes the merged rows as Parquet files in OUTPUT, and commits nothing.
"""

import sys
import time

import pyarrow.parquet as pq
from deltalake import DeltaTable

from bench.duckdb_peer import connect


def with_deltalake(table: str, changes: str) -> None:
    # Without streaming it uses the changes' statistics to skip files.
    merge = DeltaTable(table).merge(
        pq.read_table(changes), "t.order_id = s.order_id", source_alias="s", target_alias="t", streamed_exec=False
    )
    merge.when_matched_update_all().when_not_matched_insert_all().execute()


def with_duckdb(table: str, changes: str, output: str) -> None:
    connect().execute(
        """COPY (SELECT t.* FROM read_parquet($files) t ANTI JOIN read_parquet($changes) USING (order_id)
            UNION ALL BY NAME FROM read_parquet($changes)) TO $output (FORMAT parquet, PER_THREAD_OUTPUT)""",
        {"files": DeltaTable(table).file_uris(), "changes": changes, "output": output},
    )


def main(peer: str, *paths: str) -> None:
    start = time.perf_counter()
    if peer == "deltalake":
        with_deltalake(*paths)
    else:
        with_duckdb(*paths)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
