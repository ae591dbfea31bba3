"""Reading MySQL: names, keys, queries, cursors, grants, TLS, and a server that would cut a read short."""

import json
from contextlib import closing, contextmanager
from dataclasses import replace
from urllib.parse import quote

import pytest
import trustme

from harness import program
from harness.mysql import certified, without_tls
from harness.people import assert_reads_what_is_chosen
from harness.servers import reserved_port
from warehouse.client import wait_until

PASSWORD = "p@ss/w:rd?#% é-marked"


@pytest.fixture
def people(mysql):
    mysql.sql("""CREATE TABLE people (id INT PRIMARY KEY, city TEXT, secret TEXT);
                 INSERT INTO people VALUES (1, 'Oslo', 'x'), (2, 'Rome', 'y'), (3, 'Oslo', 'z')""")
    return mysql


@contextmanager
def server_settings(mysql, **settings):
    mysql.sql("SET " + ", ".join(f"GLOBAL {name} = {value}" for name, value in settings.items()))
    try:
        yield
    finally:
        mysql.sql("SET " + ", ".join(f"GLOBAL {name} = DEFAULT" for name in settings))


@pytest.mark.parametrize("mode", ["DEFAULT", "'ANSI,NO_BACKSLASH_ESCAPES'"])
def test_odd_names_stay_names_in_any_sql_mode(lake, mysql, mode):
    mysql.sql("""CREATE TABLE `it's ``é`` \\` (`select` INT PRIMARY KEY, `a``b"?` TEXT);
                 INSERT INTO `it's ``é`` \\` VALUES (1, 'x')""")
    with server_settings(mysql, sql_mode=mode):
        assert "key select" in lake.load(mysql.url, "--source-table", "it's `é` \\", "--table", "t").stderr
    assert [row[:2] for row in lake.rows("t")] == [(1, "x")]


@pytest.mark.parametrize(
    ("definition", "key"),
    [
        ("a INT, b INT, c INT NOT NULL UNIQUE, PRIMARY KEY (b, a)", "key b+a"),
        ("a INT NOT NULL, b INT NOT NULL, c INT UNIQUE, UNIQUE (a, b)", "key a+b"),
        ("a INT, b INT, c INT, hidden INT AUTO_INCREMENT INVISIBLE PRIMARY KEY", "key hidden"),
        ("a INT UNIQUE, b INT NOT NULL, c INT NOT NULL, UNIQUE (b, (abs(c)))", None),
    ],
)
def test_the_key_comes_from_the_catalog(lake, mysql, definition, key):
    mysql.sql(f"CREATE TABLE t ({definition}); INSERT INTO t VALUES (1, 2, 3)")
    said = lake.load(mysql.url, "--source-table", "t").stderr
    assert key in said if key else "upsert" not in said


def test_a_wildcard_takes_the_tables_of_the_urls_database_and_another_can_be_named(lake, people):
    other = people.new_database()
    other.sql("CREATE TABLE far AS SELECT 1 AS id")
    people.sql("CREATE VIEW v AS SELECT * FROM people")
    lake.load(people.url, "--source-table", "*")
    assert lake.tables() == ["people"]
    lake.load(people.url, "--source-table", f"{other.name}.far")
    assert lake.rows("far") == [(1,)]


def test_columns_a_filter_and_a_query_choose_what_is_read(lake, people):
    assert_reads_what_is_chosen(lake, people.url)


@pytest.mark.parametrize(
    ("query", "code", "why"),
    [
        ("DELETE FROM people", 2, "must make one SELECT"),
        ("SELECT id FROM people; DELETE FROM people", 2, "error in your SQL syntax"),
        ("SELECT wipe() AS n", 1, "READ ONLY"),
        ("SELECT (SELECT id FROM people p WHERE p.id < q.id) AS n FROM people q", 1, "more than 1 row"),
    ],
)
def test_a_query_that_writes_or_fails_half_way_lands_nothing(lake, people, query, code, why):
    people.sql("CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM people; RETURN 1; END")
    assert why in lake.load(people.url, "--query", query, "--table", "t", code=code).stderr
    assert lake.tables() == []
    assert people.sql("SELECT count(*) FROM people") == [(3,)]


def test_the_servers_limits_on_rows_and_time_do_not_apply(lake, people):
    limits = "@@net_write_timeout AS writing, @@wait_timeout AS idle"
    with server_settings(people, sql_select_limit=1, max_execution_time=1, net_write_timeout=1):
        lake.load(people.url, "--query", f"SELECT id, SLEEP(0.01) AS cut, {limits} FROM people", "--table", "t")
    year = 365 * 24 * 3600
    assert lake.rows("t") == [(key, 0, year, year) for key in (1, 2, 3)]


def test_a_connection_that_is_lost_half_way_is_worth_retrying_and_deletes_nothing(lake, people):
    arguments = (people.url, "--source-table", "people", "--where", "id < 3 OR GET_LOCK(DATABASE(), 300)")
    lake.load(*arguments)
    version = lake.version("people")
    with closing(people.connect()) as holder:
        holder.cursor().execute("SELECT GET_LOCK(DATABASE(), 300)")
        process = lake.start_load(*arguments)
        waiting = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User lock'"
        ((reader,),) = wait_until(lambda: people.sql(waiting), "the read to stall", 60)
        people.sql(f"KILL {reader}")
        program.finish(process, code=75)
    assert lake.version("people") == version


@pytest.mark.parametrize("declared", ["TIMESTAMP(6) NULL", "DATETIME(6)", "BIGINT UNSIGNED AUTO_INCREMENT UNIQUE"])
def test_a_cursor_waits_for_an_open_transaction_and_then_moves_on(lake, mysql, declared):
    mysql.sql(f"CREATE TABLE t (id INT PRIMARY KEY, at {declared})")
    is_time = "TIME" in declared

    def insert(key, now="NOW(6)"):
        return f"SET time_zone = SYSTEM; INSERT INTO t VALUES ({key}, {now if is_time else 'NULL'})"

    arguments = (mysql.url, "--source-table", "t", "--cursor", "at", "--overlap", "0s" if is_time else "0")
    mysql.sql(insert(1, "NOW() - INTERVAL 3 HOUR"))
    with closing(mysql.connect()) as slow:
        slow.cursor().execute("START TRANSACTION WITH CONSISTENT SNAPSHOT; " + insert(2))
        slow.ping()
        mysql.sql(insert(3))
        lake.load(*arguments)
        assert lake.rows("t", "id") == [(1,), (3,)]
        slow.commit()
    assert lake.load(*arguments).table["inserted"] == 1
    mysql.sql(insert(4))
    last = lake.load(*arguments)
    assert (last.table["inserted"], lake.rows("t", "id")) == (1, [(1,), (2,), (3,), (4,)])
    assert last.table["read"] < 4


def test_a_column_that_is_no_number_or_time_is_no_cursor(lake, people):
    refusal = lake.load(people.url, "--source-table", "people", "--cursor", "city", code=2).stderr
    assert "column city (text): a cursor must be a whole number or a time" in refusal


def test_columns_that_the_user_may_not_read_are_not_left_out_in_silence(lake, people):
    reader = people.new_user("SELECT (id, city) ON people")
    assert "SELECT command denied" in lake.load(reader.url, "--source-table", "people", code=1).stderr
    assert lake.load(reader.url, "--source-table", "people", "--columns", "id,city").table["inserted"] == 3


def test_check_names_the_grants_that_are_lacking_and_they_suffice(lake, people):
    reader = people.new_user("INSERT ON people")
    arguments = ("check", reader.url, "--source-table", "people", "--cursor", "id")
    grants = [f"GRANT SELECT ON `{people.name}`.`people` TO '{reader.user}'@'%'"]
    grants.append(f"GRANT PROCESS ON *.* TO '{reader.user}'@'%'")
    said = lake.run(*arguments, code=1).stdout
    for grant in grants:
        assert grant in said
        people.sql(grant)
    assert "GRANT" not in lake.run(*arguments).stdout


def test_a_password_of_any_characters_works_and_is_never_shown_or_stored(lake, people):
    reader = people.new_user("SELECT ON people", password=PASSWORD)
    table = ("--source-table", "people", "--cursor", "id")
    with reserved_port() as closed:
        runs = [
            lake.load(reader.url, *table),
            lake.load(reader.url.replace(":" + quote(PASSWORD, safe=""), ""), *table, env={"MYSQL_PWD": PASSWORD}),
            lake.load(replace(reader, password=PASSWORD + "x").url, *table, code=1),
            lake.load(replace(reader, port=closed).url, *table, code=75),
            lake.load(reader.url.replace(quote(PASSWORD, safe=""), PASSWORD), *table, code=2),
            lake.load(reader.url + "?password=marked", *table, code=2),
        ]
    assert "Access denied" in runs[2].stderr
    assert "percent-encoded" in runs[4].stderr
    assert "marked" not in json.dumps([(run.stdout, run.stderr) for run in runs])
    assert not [file for file in lake.folder.rglob("*") if file.is_file() and b"marked" in file.read_bytes()]


def cipher(lake, url, **options):
    query = "SELECT variable_value AS cipher FROM performance_schema.session_status WHERE variable_name = 'Ssl_cipher'"
    lake.load(url, "--query", query, "--table", "tls", "--mode", "overwrite", "--full-refresh", **options)
    return lake.rows("tls", "cipher")[0][0]


def test_tls_is_used_where_it_is_offered_and_checked_where_that_is_asked(lake, mysql, tmp_path, write):
    authority = trustme.CA()
    ours, other = write("ours.pem", authority.cert_pem.bytes()), write("other.pem", trustme.CA().cert_pem.bytes())
    with certified(mysql, authority, tmp_path):
        assert cipher(lake, mysql.url)
        assert cipher(lake, f"{mysql.url}?ssl-mode=REQUIRED")
        assert cipher(lake, f"{mysql.url}?ssl_ca={ours}")
        assert cipher(lake, f"{mysql.url}?ssl-mode=verify_identity", env={"SSL_CERT_FILE": str(ours)})
        assert not cipher(lake, f"{mysql.url}?ssl-mode=disabled")
        for options in (f"ssl-ca={other}", "ssl-mode=verify-identity"):
            assert "TLS/SSL error" in lake.load(f"{mysql.url}?{options}", "--source-table", "t", code=1).stderr


def test_a_client_certificate_is_presented(lake, people, tmp_path, write):
    authority = trustme.CA()
    client = authority.issue_cert("reader")
    certificate, key = write("c.pem", client.cert_chain_pems[0].bytes()), write("k.pem", client.private_key_pem.bytes())
    reader = people.new_user("SELECT ON people")
    people.sql(f"ALTER USER {reader.user} REQUIRE X509")
    with certified(people, authority, tmp_path):
        lake.load(reader.url, "--source-table", "people", code=1)
        lake.load(f"{reader.url}?ssl-cert={certificate}&ssl-key={key}", "--source-table", "people")


def test_a_server_with_no_tls_is_refused_only_if_that_is_required(lake, people):
    # A user's first login cannot use the server's cache, so the password itself has to be sent.
    reader = people.new_user("SELECT ON people")
    with without_tls(people):
        refusal = lake.load(f"{reader.url}?ssl-mode=required", "--source-table", "people", code=1).stderr
        assert "does not support it" in refusal
        assert lake.load(reader.url, "--source-table", "people").table["inserted"] == 3
