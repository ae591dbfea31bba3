"""What the drivers' tests ask alike of their table `people`."""


def assert_reads_what_is_chosen(lake, url):
    lake.load(url, "--source-table", "people", "--columns", "city,ID", "--where", "id = 1 OR id = 2 -- first")
    assert "secret" not in lake.columns("people")
    assert lake.rows("people", "id", "city") == [(1, "Oslo"), (2, "Rome")]
    query = "WITH c AS (SELECT city, count(*) AS n FROM people GROUP BY city) SELECT * FROM c;"
    lake.load(url, "--query", query, "--table", "counts", "--columns", "n")
    assert lake.rows("counts") == [(1,), (2,)]
    lake.load(url, "--query", query, "--table", "big", "--where", "n > 1")
    assert lake.rows("big") == [("Oslo", 2)]
