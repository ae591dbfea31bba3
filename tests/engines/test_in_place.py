"""Parquet that is already in a volume is read there by the warehouse, wherever that is exact."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from harness import program

DETOUR = "read through this machine"


@pytest.fixture(autouse=True)
def _volume(unity):
    unity.create_volume()


def load(unity, path, *flags, **options):
    return unity.load(f"{unity.volume}/{path}", "--table", "t", *flags, **options)


def staged_uploads(standin):
    return [each["path"] for each in standin.requests() if each["method"] == "PUT" and "/staged/" in each["path"]]


def statuses(run):
    return [(load["load_id"], load["tables"][0]["status"]) for load in run.loads]


@pytest.mark.parametrize(
    ("flags", "verb"), [((), "COPY INTO"), (("--key", "id"), "MERGE INTO"), (("--mode", "overwrite"), "INSERT OVER")]
)
def test_a_large_file_lands_with_only_its_footer_read_and_a_rerun_is_skipped(unity, standin, flags, verb):
    noise = random.Random(1)
    path = unity.stage("big.parquet", {"id": range(2000), "v": [noise.randbytes(2000) for _ in range(2000)]})
    standin.reset()
    assert load(unity, "big.parquet", *flags).counts == {"read": 2000, "inserted": 2000}

    reads = [each for each in standin.requests() if each["method"] == "GET" and each["path"].endswith(path)]
    starts = [int(each["headers"]["range"].removeprefix("bytes=").partition("-")[0]) for each in reads]
    assert min(starts) > 3_500_000
    assert staged_uploads(standin) == []
    assert [each["sql"][: len(verb)] for each in standin.statements() if "big.parquet" in each["sql"]] == [verb]
    assert load(unity, "big.parquet", *flags).table["status"] == "skipped"
    totals = unity.sql(f"SELECT count(*), sum(id), sum(length(v)) FROM {unity.full_name('t')}")
    assert totals == [["2000", "1999000", "4000000"]]


def test_of_one_key_in_oddly_named_files_the_last_row_of_the_last_file_wins(unity, standin):
    names = ["a b", "a!", "a$x", "a'b", "a+b", "a-9", "a-10", "a=b", "a`b", "b", "\u00e9"]
    for number, name in enumerate(names):
        ids = [*range(number, len(names))] * 2
        values = ["early"] * (len(ids) // 2) + [name] * (len(ids) // 2)
        unity.stage(f"in/{name}.parquet", {"id": ids, "v": values}, row_group_size=3)
    load(unity, "in", "--key", "id")
    assert (unity.rows("t"), staged_uploads(standin)) == (list(enumerate(names)), [])


@pytest.mark.parametrize("flags", [(), ("--key", "Order Id")])
def test_odd_column_folder_and_file_names_stay_data(unity, standin, flags):
    columns = {"Order Id": [1], "a.b": [2], "c`d": [3], "it's": [4], "source": [5], "target": [6], "x": [7], "y": [8]}
    unity.stage("o'k \u00e9+/it's a `file`.parquet", columns)
    load(unity, "o'k \u00e9+", "--rename", "x=y,y=x", *flags)
    wanted = {"order_id": 1, "a_b": 2, "c_d": 3, "it_s": 4, "source": 5, "target": 6, "y": 7, "x": 8}
    assert (unity.records("t"), staged_uploads(standin)) == ([wanted], [])


def test_columns_that_differ_only_in_case_land_apart_when_renamed(unity):
    unity.stage("t.parquet", {"v": [1], "V": [2]})
    load(unity, "t.parquet", "--rename", "V=upper")
    assert unity.records("t") == [{"v": 1, "upper": 2}]


def test_a_path_that_looks_like_a_pattern_loads_that_file_alone(unity):
    unity.stage("in/a{1,2}%41.parquet", {"id": [1]})
    unity.stage("in/b#.parquet", {"id": [2]})
    assert DETOUR in load(unity, "in", "--key", "id").stderr
    assert unity.rows("t") == [(1,), (2,)]


def test_types_that_the_warehouse_reads_alike_keep_their_values(unity, standin):
    at = datetime(1900, 1, 2, 3, 4, 5, 6000)
    columns = {
        "u8": (255, pa.uint8()),
        "u32": (2**32 - 1, pa.uint32()),
        "u64": (2**64 - 1, pa.uint64()),
        "day": (date(9999, 12, 31), pa.date32()),
        "day64": (date(2024, 2, 29), pa.date64()),
        "local": (at, pa.timestamp("ms")),
        "zoned": (at.replace(tzinfo=UTC), pa.timestamp("us", "+09:00")),
        "fixed": (b"\0\xff", pa.binary(2)),
        "coded": ("x", pa.dictionary(pa.int8(), pa.string())),
        "exact": (Decimal("9" * 38), pa.decimal128(38, 0)),
    }
    unity.stage("t.parquet", {name: pa.array([value], kind) for name, (value, kind) in columns.items()})
    load(unity, "t.parquet")
    assert unity.records("t") == [{name: value for name, (value, _) in columns.items()}]
    assert staged_uploads(standin) == []


@pytest.mark.parametrize("value", [date(1, 1, 1), datetime(1500, 1, 2, 3, 4, 5, 6, UTC)])
def test_early_times_which_a_warehouse_would_shift_go_through_this_machine(unity, value):
    unity.stage("t.parquet", {"at": [value]})
    assert DETOUR in load(unity, "t.parquet").stderr
    assert unity.rows("t") == [(value,)]


def test_int96_times_land_as_instants(unity, standin):
    times = [datetime(1, 1, 1, tzinfo=UTC), datetime(2024, 1, 2, 3, 4, 5, 6, UTC)]
    unity.stage("t.parquet", {"at": times}, use_deprecated_int96_timestamps=True, store_schema=False)
    load(unity, "t.parquet")
    assert (unity.columns("t"), unity.rows("t")) == ({"at": "timestamp"}, [(each,) for each in times])
    assert staged_uploads(standin) == []


@pytest.mark.parametrize("flags", [(), ("--key", "id")])
def test_folders_named_for_values_become_columns(unity, flags):
    unity.stage("in/day=2024-01-02/zone=o'k/p.parquet", {"id": [1]})
    unity.stage("in/day=2024-01-03/zone=__HIVE_DEFAULT_PARTITION__/p.parquet", {"id": [2]})
    assert (DETOUR in load(unity, "in", *flags).stderr) == (not flags)
    assert unity.rows("t") == [(1, date(2024, 1, 2), "o'k"), (2, date(2024, 1, 3), None)]


def test_load_id_folders_land_once_each_and_one_can_be_replaced_at_its_own_path(unity, standin):
    for number in (1, 2, 3):
        unity.stage(f"in/load_id=0{number}/p.parquet", {"id": [number]})
    flags = ("--since-load", "01", "--load-id-column", "batch")
    assert statuses(load(unity, "in", *flags)) == [("02", "loaded"), ("03", "loaded")]
    unity.stage("in/load_id=02/p.parquet", {"id": [20, 21]})
    assert "--replace-load" in load(unity, "in", *flags, code=1).stderr
    assert statuses(load(unity, "in", *flags, "--replace-load")) == [("02", "loaded"), ("03", "skipped")]
    assert (unity.rows("t"), staged_uploads(standin)) == ([(3, "03"), (20, "02"), (21, "02")], [])


def test_a_file_that_changes_after_the_seal_is_refused(unity, standin):
    path = unity.stage("t.parquet", {"id": [1]})
    hold = standin.inject("hold_reply", method="PUT", path=r"/\d+\.json$")
    process = unity.start_load(path, "--table", "t")
    hold.wait_until_fired()
    unity.stage("t.parquet", {"id": [2]})
    hold.release()
    assert f"{path} has changed" in program.finish(process, code=1).stderr
    assert unity.rows("t") == []
    unity.run("abandon", unity.name("t"))
    load(unity, "t.parquet")
    assert unity.rows("t") == [(2,)]


def test_values_that_need_checking_and_csv_go_through_this_machine(unity):
    unity.stage("a.parquet", {"n": [Decimal("1.500")]})
    assert DETOUR in load(unity, "a.parquet", "--types", "n=decimal(5,2)").stderr
    unity.stage("b.parquet", {"n": [Decimal("1.505")]})
    assert "1.505" in load(unity, "b.parquet", "--types", "n=decimal(5,2)", code=1).stderr
    unity.stage("c.csv", b"n\n2.25\n")
    load(unity, "c.csv")
    assert unity.rows("t") == [(Decimal("1.50"),), (Decimal("2.25"),)]


def test_new_content_at_a_path_that_was_copied_before_still_lands(unity):
    unity.stage("t.parquet", {"id": [1]})
    load(unity, "t.parquet")
    unity.stage("t.parquet", {"id": [2]})
    assert DETOUR in load(unity, "t.parquet", "--load-id", "n2").stderr
    assert unity.rows("t") == [(1,), (2,)]


def test_a_path_that_the_users_own_copy_loaded_is_an_error_on_every_run(unity):
    unity.stage("in/p.parquet", {"id": [1]})
    unity.sql(f"CREATE TABLE {unity.full_name('t')} (id BIGINT) USING DELTA")
    unity.sql(f"COPY INTO {unity.full_name('t')} FROM '{unity.volume}/in' FILEFORMAT = PARQUET")
    unity.stage("in/p.parquet", {"id": [2]})
    for _ in range(2):
        assert "COPY INTO skips each path" in load(unity, "in", "--mode", "append", code=1).stderr
    assert unity.rows("t") == [(1,)]


def test_a_first_try_that_plainly_failed_does_not_excuse_a_copy_of_no_rows(unity, standin):
    unity.stage("in/p.parquet", {"id": [1]})
    unity.sql(f"CREATE TABLE {unity.full_name('t')} (id BIGINT) USING DELTA")
    unity.sql(f"COPY INTO {unity.full_name('t')} FROM '{unity.volume}/in' FILEFORMAT = PARQUET")
    unity.stage("in/p.parquet", {"id": [2]})
    standin.inject("conflict", sql="^COPY INTO", error_class="DELTA_NOT_NULL_CONSTRAINT_VIOLATED")
    assert "NOT_NULL" in load(unity, "in", "--mode", "append", code=1).stderr
    assert "COPY INTO skips each path" in load(unity, "in", "--mode", "append", code=1).stderr
    assert unity.rows("t") == [(1,)]
