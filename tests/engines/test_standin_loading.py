"""The statements that load tables: COPY INTO, read_files, MERGE and INSERT."""

import io
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from standin_helpers import failure, final_reply


@pytest.fixture(scope="module")
def parquet(shared_standin):
    """The bytes of Parquet files with the columns (id BIGINT, name STRING), by the names in them."""
    contents = {}
    for name, rows in {"ab": "(1L, 'a'), (2L, 'b')", "c": "(3L, 'c')"}.items():
        table = f"parquet_{name}"
        shared_standin.sql(f"CREATE TABLE {table} USING PARQUET AS SELECT * FROM VALUES {rows} AS v (id, name)")
        [[url]] = shared_standin.sql(f"SELECT DISTINCT input_file_name() FROM {table}")
        contents[name] = Path(unquote(urlsplit(url).path)).read_bytes()
        shared_standin.sql(f"DROP TABLE {table}")
    return contents


@pytest.fixture
def stage(sdk, volume, parquet):
    return lambda path, content: sdk.files.upload(f"{volume}/{path}", io.BytesIO(parquet[content]))


@pytest.fixture
def table(standin, schema):
    standin.sql(f"CREATE TABLE {schema}.t (id BIGINT, name STRING)")
    return f"{schema}.t"


def copied(count):
    return [[str(count), str(count), "0"]]


def test_copy_skips_by_path_even_when_the_content_changed(standin, table, volume, stage):
    copy = f"COPY INTO {table} FROM '{volume}/in' FILEFORMAT = PARQUET"
    stage("in/1.parquet", "ab")
    assert standin.sql(copy) == copied(2)
    stage("in/1.parquet", "c")
    assert standin.sql(copy) == copied(0)
    stage("in/deeper/2.parquet", "ab")
    assert standin.sql(copy) == copied(2)
    assert standin.sql(f"{copy} COPY_OPTIONS ('force' = 'true')") == copied(3)
    assert standin.sql(f"SELECT name FROM {table} ORDER BY name") == [[name] for name in "aaabbbc"]


def test_loaded_paths_survive_truncate_but_not_drop(standin, table, volume, stage):
    copy = f"COPY INTO {table} FROM '{volume}' FILEFORMAT = PARQUET FILES = ('1.parquet')"
    stage("1.parquet", "ab")
    stage("2.parquet", "c")
    assert standin.sql(copy) == copied(2)
    standin.sql(f"TRUNCATE TABLE {table}")
    assert standin.sql(copy) == copied(0)
    assert standin.sql(f"SELECT count(*) FROM {table}") == [["0"]]
    standin.sql(f"DROP TABLE {table}")
    assert "DELTA_MISSING_DELTA_TABLE_COPY_INTO" in failure(standin, copy)
    standin.sql(f"CREATE TABLE {table} (id BIGINT, name STRING)")
    assert standin.sql(copy) == copied(2)


def test_failed_copy_records_nothing_and_the_select_form_casts(standin, schema, volume, stage):
    standin.sql(f"CREATE TABLE {schema}.t (id STRING, origin STRING)")
    stage("load_id=7/1.parquet", "c")

    def copy(columns):
        source = f"(SELECT {columns} FROM '{volume}')"
        return f"COPY INTO {schema}.t FROM {source} FILEFORMAT = PARQUET COPY_OPTIONS ('mergeSchema' = 'false')"

    assert "COPY_INTO_SCHEMA_MISMATCH_WITH_TARGET_TABLE" in failure(standin, copy("name"))
    assert "DELTA_FAILED_TO_MERGE_FIELDS" in failure(standin, copy("id"))
    assert "CAST_INVALID_INPUT" in failure(standin, copy("CAST(CAST(name AS INT) AS STRING) AS id"))
    assert standin.sql(copy("load_id || '-' || id::STRING AS ID, _metadata.file_path AS origin")) == copied(1)
    assert standin.sql(f"SELECT * FROM {schema}.t") == [["7-3", f"dbfs:{volume}/load_id=7/1.parquet"]]


def test_racing_copies_load_a_file_once(sdk, execute, table, volume, stage):
    stage("1.parquet", "ab")
    replies = [execute(f"COPY INTO {table} FROM '{volume}' FILEFORMAT = PARQUET", "0s") for _ in range(2)]
    assert sorted(final_reply(sdk, reply.statement_id).result.data_array for reply in replies) == [copied(0), copied(2)]


def test_absent_sources_have_their_own_errors(standin, table, volume):
    def copy(path, options=""):
        return failure(standin, f"COPY INTO {table} FROM '{path}' FILEFORMAT = PARQUET {options}")

    assert "[PATH_NOT_FOUND]" in copy(f"{volume}/absent")
    assert "[PATH_NOT_FOUND]" in copy(volume, "FILES = ('absent.parquet')")
    assert "[COPY_INTO_SOURCE_SCHEMA_INFERENCE_FAILED]" in copy(volume)
    assert "[UC_VOLUME_NOT_FOUND]" in copy(f"{volume}_absent")
    assert "at most 1000" in copy(volume, f"FILES = ({', '.join(map(repr, map(str, range(1001))))})")
    assert "[CF_PATH_DOES_NOT_EXIST_FOR_READ_FILES]" in failure(standin, f"SELECT * FROM read_files('{volume}/absent')")
    assert f"dbfs:{volume}/absent" in failure(standin, f"SELECT * FROM parquet.`{volume}/absent`")


def test_read_files_recurses_globs_and_adds_rescued_data(standin, execute, volume, stage):
    stage("x/1.parquet", "ab")
    stage("x/y/2 [z].parquet", "c")
    stage("x/_hidden.parquet", "c")
    reply = execute(f"SELECT * FROM read_files('{volume}/x', format => 'parquet') ORDER BY id")
    assert [column.name for column in reply.manifest.schema.columns] == ["id", "name", "_rescued_data"]
    assert reply.result.data_array == [["1", "a", None], ["2", "b", None], ["3", "c", None]]
    options = "format => 'parquet', schema => 'name STRING, extra INT', schemaEvolutionMode => 'none'"
    assert standin.sql(f"SELECT * FROM read_files('{volume}/x/{{y,absent}}/*', {options})") == [["c", None]]
    assert standin.sql(f"SELECT count(*) FROM parquet.`{volume}/x/1.parquet`") == [["2"]]


def test_merge_reads_files_and_reports_its_counts(standin, table, volume, stage):
    stage("1.parquet", "ab")
    standin.sql(f"INSERT INTO {table} VALUES (1, 'old')")
    source = f"SELECT id, name FROM read_files('{volume}', format => 'parquet')"
    clauses = "ON t.id <=> s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    merge = f"WITH changes AS ({source}) MERGE INTO {table} t USING changes s {clauses}"
    assert standin.sql(merge) == [["2", "1", "0", "1"]]
    doubled = f"MERGE INTO {table} t USING ({source} UNION ALL {source}) s {clauses}"
    assert failure(standin, doubled).startswith("[DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE]")
    assert standin.sql(f"SELECT * FROM {table} ORDER BY id") == [["1", "a"], ["2", "b"]]


def test_every_form_of_insert_reports_its_count(standin, table):
    assert standin.sql(f"INSERT INTO {table} (id, name) VALUES (1, 'a'), (2, 'b'), (3, 'c')") == [["3", "3"]]
    assert standin.sql(f"INSERT INTO {table} SELECT 1, 'a' WHERE false") == [["0", "0"]]
    assert standin.sql(f"INSERT INTO {table} REPLACE WHERE id = 1 SELECT 1L, 'new'") == [["1", "1"]]
    assert standin.sql(f"INSERT OVERWRITE {table} (id, name) SELECT * FROM {table} WHERE id < 3") == [["2", "2"]]
    assert standin.sql(f"SELECT * FROM {table} ORDER BY id") == [["1", "new"], ["2", "b"]]


def test_clustered_table_with_deletion_vectors_and_mapped_columns_loads(standin, schema, volume, stage):
    table = f"{schema}.`k-1`"
    features = "'delta.columnMapping.mode' = 'name', 'delta.enableDeletionVectors' = 'true'"
    standin.sql(f"CREATE TABLE {table} (`a b` BIGINT, j VARIANT) CLUSTER BY (`a b`) TBLPROPERTIES ({features})")
    stage("1.parquet", "ab")
    source = f"(SELECT id AS `a b`, parse_json(to_json(array(name))) AS j FROM '{volume}')"
    assert standin.sql(f"COPY INTO {table} FROM {source} FILEFORMAT = PARQUET") == copied(2)
    assert standin.sql(f"DELETE FROM {table} WHERE `a b` = 1") == [["1"]]
    assert standin.sql(f"SELECT {table}.`a b`, j FROM {table}") == [["2", '["b"]']]


def test_vacuum_runs_but_takes_no_retention(standin, execute, table):
    assert "[PARSE_SYNTAX_ERROR]" in failure(standin, f"VACUUM {table} RETAIN 168 HOURS")
    assert execute(f"VACUUM {table} DRY RUN").status.state.value == "SUCCEEDED"


def test_admin_reads_a_delta_table_by_its_local_path(standin, schema):
    standin.sql(f"CREATE TABLE {schema}.t AS SELECT 5 AS a")
    where = f"'main.' || table_schema = '{schema}'"
    [[location]] = standin.sql(f"SELECT storage_path FROM main.information_schema.tables WHERE {where}")
    assert standin.sql(f"SELECT a FROM delta.`{location}`") == [["5"]]
    assert "outside every volume" in failure(standin, f"SELECT a FROM delta.`{location}`", "limited")
