"""How a pipeline file is read."""

import re

import pytest

from harness import program
from harness.destinations import Lake
from harness.pipelines import numbered, sqlite_script, statuses

SECRET = "hunter2hunter2"
HEAD = "source: sqlite:shop.db\ndest: ../lake\n"


@pytest.fixture
def run(write):
    """Saves a pipeline beside shop.db, and runs it from another folder."""
    sqlite_script(write("shop.db", ""), numbered("a", "b"))
    return lambda text, *flags, **how: program.run("run", write("p.yml", text), *flags, **how)


def test_an_entry_outranks_the_defaults_and_a_flag_outranks_both(lake, tmp_path, run):
    text = (
        HEAD
        + "defaults: {schema: raw, columns: [id]}\ntables:\n  - a\n  - {source-table: b, columns: null, schema: own}\n"
    )
    run(text)
    assert (lake.rows("raw.a"), lake.rows("own.b")) == ([(1,)], [(1, "b")])
    other = Lake(tmp_path / "other")
    run(text, "--dest", other.url, "--schema", "flagged", "--columns", "v")
    assert (other.rows("flagged.a"), other.rows("flagged.b")) == ([("a",)], [("b",)])


def test_the_environment_names_the_destination_only_if_nothing_else_does(lake, tmp_path, run):
    text = "source: sqlite:shop.db\ntables: [a]\n"
    assert "names no place to load into" in run(text, code=2, cwd=tmp_path).stderr
    assert not lake.folder.exists()
    other = Lake(tmp_path / "other")
    run(text + "dest: ../lake\n", env={"LAKELOAD_DEST": other.url})
    assert (lake.tables(), other.tables()) == (["a"], [])
    run(text, env={"LAKELOAD_DEST": other.url})
    assert other.tables() == ["a"]


def test_paths_start_from_the_files_folder(lake, tmp_path, write, run):
    write("drop/one.csv", "id,v\n1,x\n")
    write("two.csv", "id,v\n2,y\n")
    write("maps.json", '{"*": {"v": "v.upper()"}}')
    write(
        "p.yml", HEAD + 'tables:\n  - a\n  - {source: ["drop/*.csv", two.csv], table: both, stream_maps: maps.json}\n'
    )
    program.run("run", "in/p.yml", cwd=tmp_path)
    assert (lake.rows("a"), lake.rows("both")) == ([(1, "a")], [(1, "X"), (2, "Y")])


def test_one_wildcard_default_names_the_tables_of_files_too(lake, write, run):
    write("prices.csv", "id\n1\n")
    result = run(HEAD + 'defaults: {table: "raw.*"}\ntables: [a, {source: prices.csv}]\n', "--json")
    assert statuses(result) == {"raw.a": "loaded", "raw.prices": "loaded"}
    assert lake.rows("raw.prices") == [(1,)]


@pytest.mark.parametrize("word", ["no", "on", "010", "1.10", "1e3", "0x1F", "2026-03-02", "1_000", "True"])
def test_text_stays_as_it_is_written(lake, run, word):
    run(HEAD + f"load_id: {word}\ntables: [{{source_table: a, load_id_column: batch}}]\n")
    assert lake.rows("a", "batch") == [(word,)]


@pytest.mark.parametrize("value", ["x\ndest: elsewhere", "{a: b}", "null", "'q' # not a comment", "${OTHER}", "*a"])
def test_a_variables_value_is_text_whatever_it_holds(lake, run, value):
    text = """tables:
  - source_table: a
    stream_maps: {a: {v: "config['v']"}}
    stream_map_config:
      v: ${VALUE}
"""
    run(HEAD + text, env={"VALUE": value, "OTHER": "no"})
    assert lake.rows("a", "v") == [(value,)]


def test_a_doubled_dollar_keeps_braces_literal_and_other_dollars_stay(lake, run):
    text = "tables:\n  - table: q\n    query: |\n      SELECT '$${A} $A $$ ${A}${A}' AS v\n    types: {v: string}\n"
    run(HEAD + text, env={"A": "x"})
    assert lake.rows("q") == [("${A} $A $$ xx",)]


def test_maps_and_pairs_are_nested_yaml(lake, run):
    text = """tables:
  - source_table: a
    types: {id: "decimal(9,2)"}
    rename: {id: number}
    stream_map_config: {factor: 3, code: 010, quoted: "3", answer: no}
    stream_maps:
      a:
        v: null
        tripled: int(id * config['factor'])
        words: config['code'] + config['quoted'] + config['answer']
"""
    run(HEAD + text)
    assert lake.records("a") == [{"number": 1, "tripled": 3, "words": "0103no"}]
    assert lake.columns("a")["number"] == "decimal(9,2)"


def test_anchors_and_merges_share_options(lake, run):
    text = """x-kept: &kept {mode: history, schema: h}
tables:
  - {<<: *kept, source_table: a}
  - {<<: *kept, source_table: b, schema: i}
"""
    run(HEAD + text)
    assert lake.rows("h.a", "_is_current") == lake.rows("i.b", "_is_current") == [(True,)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(lake, run, encoding):
    text = HEAD + "tables:\n  - table: q\n    types: {v: string}\n    query: |\n      SELECT 'é\n      ü' AS v\n  - a\n"
    run(text.replace("\n", "\r\n").encode(encoding))
    assert (lake.rows("q"), lake.rows("a")) == ([("é\nü",)], [(1, "a")])


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("tables:\n  - source_table: a\n    cursr: at\n", 5, '"cursr" is not known. The nearest valid name is cursor'),
        ("tables:\n  - sourceTable: a\n", 4, "nearest valid name is source_table"),
        ("tabels: [a]\n", 3, "nearest valid name is tables"),
        ("default: {mode: history}\ntables: [a]\n", 3, "nearest valid name is defaults"),
        ("destination: x\ntables: [a]\n", 3, "nearest valid name is dest"),
        ("tables:\n  - {source_table: a, key: id,v}\n", 4, "a value with a comma needs quotes"),
        ("tables:\n  - source_table: a\n    mode: upsert\n    mode: append\n", 6, '"mode" is given twice'),
        ("tables:\n  - source_table: a\n    source-table: b\n", 5, "source-table is given twice"),
        ("tables:\n  - source_table: a\n    stream_maps:\n      a: {}\n      a: null\n", 7, '"a" is given twice'),
        ("tables:\n  - source_table: a\n    mode: histroy\n", 5, 'mode: "histroy" is not one of'),
        ("tables:\n  - source_table: a\n    mode: [upsert]\n", 5, "mode must be text"),
        ("tables:\n  - source_table: a\n    where:\n", 5, "where has no value"),
        ("tables:\n  - source_table: a\n    unchanged_marker: NULL\n", 5, "put it in quotes"),
        ("tables:\n  - source_table: a\n    key: {id: 1}\n", 5, "key must be a list"),
        ("tables:\n  - source_table: a\n    columns: []\n", 5, "columns is empty"),
        ("tables:\n  - source_table: a\n    types:\n      id: int\n      v: txt\n", 7, '"txt" is not a type'),
        ("tables:\n  - source_table: a\n    allow_empty: maybe\n", 5, "must be true or false"),
        ("tables:\n  - source_table: a\n    dest: elsewhere\n", 5, "belongs at the top"),
        ("tables:\n  - source_table: a\nmode: history\n", 5, "belongs in defaults"),
        ("tables:\n  source_table: a\n", 3, "needs a list of tables"),
        ("tables:\n  - [a]\n", 4, "must be a mapping"),
        ("tables:\n  - a\n  - ${NOT_SET}\n", 5, "NOT_SET is not set"),
        ("tables:\n  - ${A:-b}\n", 4, "a variable is written ${NAME}"),
        ("tables:\n  - {source_table: ${HOME}}\n", 4, "in quotes"),
        ("tables:\n  - source_table: *\n", 4, "starts with *"),
        ("tables:\n  - table: 'x\n  - b\n", 7, "close each quote"),
        ("tables:\n  - !a\n", 4, "tags are not read"),
        ("tables:\n  - a\n\t- b\n", 5, "Indent with spaces"),
        ("memory:\u00a01GiB\ntables: [a]\n", 4, "no-break space"),
        ("tables: [a]\n---\ntables: [b]\n", 5, "a second YAML document"),
        ("tables: &loop [*loop]\n", 3, "may nest 32 deep"),
        ("tables:\n  - source: '-'\n", 4, "cannot read standard input"),
        ("defaults: {capture: log}\ntables:\n  - source: x.csv\n", 5, "null takes back a default"),
        (b"tables:\n  - caf\xe9\n", 4, "not UTF-8"),
    ],
)
def test_a_mistake_is_refused_with_its_line_before_anything_is_loaded(lake, run, text, line, words):
    result = run(HEAD.encode() + (text.encode() if isinstance(text, str) else text), "--json", code=2)
    assert f"p.yml, line {line}: " in result.stderr
    assert words in result.stderr
    assert words in result.loads[0]["error"]
    assert not lake.folder.exists()


def test_every_option_of_load_is_known_to_a_pipeline(run):
    flags = set(re.findall(r"^\s+--([a-z-]+)", program.run("load", "--help").stdout, re.MULTILINE)) - {"json", "show"}
    assert len(flags) > 50
    entry = "".join(f"    {flag.replace('-', '_')}: x\n" for flag in sorted(flags))
    assert '"zzz" is not known' in run(f"{HEAD}tables:\n  -\n{entry}    zzz: x\n", code=2).stderr


@pytest.mark.parametrize("flag", ["--table", "--source-table", "--query"])
def test_a_flag_that_names_one_table_is_refused(run, flag):
    assert "would apply to every entry" in run(HEAD + "tables: [a]\n", flag, "a", code=2).stderr


@pytest.mark.parametrize(
    "text",
    [
        "tables:\n  - source_table: a\n    mode: ${TOKEN}\n",
        "tables:\n  - source_table: a\n    types: v=${TOKEN}\n",
        f"tables:\n  - source_table: a\n    capture: postgresql://u:{SECRET}@127.0.0.1/d\n",
        f"tables:\n  - {{source:postgresql://u:{SECRET}@127.0.0.1/d}}\n",
        f"tables:\n  - source: *{SECRET}\n",
        f"tables:\n  - source: postgresql//u:{SECRET}@127.0.0.1/d\n",
    ],
)
def test_no_error_shows_a_secret(run, text):
    result = run(HEAD + text, "--json", code=2, env={"TOKEN": SECRET})
    assert "line" in result.stderr
    assert SECRET not in result.stdout + result.stderr


@pytest.mark.parametrize(
    "url",
    [
        "postgresq://u:{}@127.0.0.1/d",
        "Postgresql://u:{}@127.0.0.1/d",
        " postgresql://u:{}@127.0.0.1/d",
        "postgresql//u:{}@127.0.0.1/d",
        "postgresql//u:a/{}*@127.0.0.1/d",
        "postgresql:/u:{}@127.0.0.1/d",
        "postgresql://u:{}%zz@127.0.0.1/d",
        "jdbc:postgresql://127.0.0.1/d?password={}",
        "u:{}@tcp(127.0.0.1)/d",
        "scott/{}@orcl",
        "host=127.0.0.1 password='a {}'",
        "Driver=x;PWD={{a;{}}};Server=tcp://127.0.0.1",
    ],
)
def test_a_mistyped_url_never_shows_its_password(lake, url):
    url = url.format(SECRET)
    for arguments in (["load", url], ["load", url, "a"], ["check", url], ["run", url], ["run", "p.yml", url], [url]):
        result = lake.run(*arguments, "--source-table=a" if "run" not in arguments else "--json", code=None)
        assert result.code in (1, 2)
        assert SECRET not in result.stdout + result.stderr, arguments


def test_a_missing_file_with_an_at_sign_in_its_folder_is_still_named(lake, write):
    missing = write("me@corp/here.csv", "").with_name("gone.csv")
    assert f"{missing} does not exist" in lake.load(missing, code=2).stderr


@pytest.mark.parametrize(
    "flags",
    [
        ["--capture", "full"],
        ["--cursor", "at"],
        ["--overlap", "0"],
        ["--columns", "id"],
        ["--where", "id > 1"],
        ["--query", "SELECT 1"],
        ["--install"],
        ["--slot", "s"],
        ["--exclude-table", "t"],
    ],
)
def test_a_databases_options_are_refused_for_a_file(lake, write, flags):
    assert f"{flags[0]} is for a postgresql:" in lake.load(write("t.csv", "id\n1\n"), *flags, code=2).stderr
    assert not lake.folder.exists()


def test_load_points_a_pipeline_file_to_run(lake, write):
    assert "lakeload run" in lake.load(write("p.yaml", HEAD), code=2).stderr
