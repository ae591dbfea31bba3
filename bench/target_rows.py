"""Fails unless the Singer target's table holds what DuckDB computes from the same messages.

`python -m bench.target_rows plain|mapped TABLE MESSAGES`
"""

import sys

from deltalake import DeltaTable

from bench.duckdb_peer import RECORD, connect

# For each case: the columns of the records, which of them stay, and the same columns of the table.
CASES = {
    "plain": ("* REPLACE (json(shipping) AS shipping)", "true", "* REPLACE (json(shipping) AS shipping)"),
    "mapped": (
        """* EXCLUDE (shipping, _sdc_extracted_at) REPLACE (md5(email) AS email),
        shipping ->> 'city' AS shipping__city, shipping ->> 'zip' AS shipping__zip, _sdc_extracted_at""",
        "status <> 'returned'",
        "*",
    ),
}
SET_BY_THE_RUN = ("_sdc_received_at", "_sdc_batched_at", "_sdc_sequence", "_sdc_sync_started_at")
UNSET = ("_sdc_deleted_at", "_sdc_table_version")


def main(case: str, table: str, messages: str) -> None:
    from_records, is_kept, from_table = CASES[case]
    connection = connect()
    records = connection.sql(
        f"""SELECT record.*, time_extracted AS _sdc_extracted_at FROM read_json($messages, format = 'newline_delimited',
            columns = {{type: 'VARCHAR', record: '{RECORD}', time_extracted: 'TIMESTAMPTZ'}}) WHERE type = 'RECORD'""",
        params={"messages": messages},
    )
    expected = records.filter(is_kept).select(from_records)
    stored = connection.read_parquet(DeltaTable(table).file_uris())
    checks = [f"{name} IS NOT NULL" for name in SET_BY_THE_RUN] + [f"{name} IS NULL" for name in UNSET]
    found = (
        stored.filter(" AND ".join(checks))
        .select(f"* EXCLUDE ({', '.join(SET_BY_THE_RUN + UNSET)})")
        .select(from_table)
    )
    if found.columns != expected.columns or not 0 < len(expected) == len(stored) or len(expected.except_(found)) > 0:
        raise SystemExit(f"{table} does not hold the rows of {messages}")


if __name__ == "__main__":
    main(*sys.argv[1:])
