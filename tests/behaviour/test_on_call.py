"""A bad night, from the alert to the repair."""

from harness.operations import alerts, audit, status

NIGHTS = {
    "mon": "id,name,city,op,at\n1,Ada,London,I,1\n2,Grace,Arlington,I,1\n3,Edsger,Nuenen,I,1\n",
    "tue": "id,name,city,op,at\n1,Ada,Ockham,U,2\n4,Barbara,Boston,I,2\n5,Alan,Wilmslow,I,2\n",
    "wed": "id,name,city,op,at\n5,,,D,3\n2,Grace,New York,U,3\n6,Niklaus,Zurich,I,3\n",
}
# The export broke off, and what it did write is wrong, with a clock that has jumped ahead.
BAD_NIGHT = "id,name,city,op,at\n1,???,???,U,99\n3,,,D,99\n"
NEXT_NIGHT = "id,name,city,op,at\n1,Ada,Surrey,U,5\n3,Edsger,Austin,U,5\n7,Frances,Peru,I,5\n"


def test_three_good_loads_a_bad_one_the_alert_and_a_replay_without_it(dest, write, webhook):
    accounts = "--audit-schema", dest.schema, "--pipeline-name", "crm"
    rules = "--key", "id", "--order-by", "at", "--op-column", "op", "--deletes", "hard", "--expect-rows", 3

    def load(night, text, code=0):
        path = write(f"{night}/people.csv", text)
        return dest.load(path, "--load-id", night, *rules, *accounts, "--webhook", webhook.url, code=code)

    for night, text in NIGHTS.items():
        assert alerts(load(night, text)) == []
    assert webhook.posts == []

    bad = load("thu", BAD_NIGHT, code=3)
    assert (alerts(bad), bad.counts) == (["rows"], {"read": 2, "updated": 1, "deleted": 1})
    (post,) = webhook.posts
    assert (post["event"], post["pipeline"], post["load_id"]) == ("expectation_failed", "crm", "thu")
    assert f"{dest.name('people')}: the run brought 2 rows" in post["text"]
    assert status(dest, dest.name("people"))["people"]["state"] == "alert"
    # The scheduler's retry lands nothing, ends the same way, and wakes nobody again.
    assert load("thu", BAD_NIGHT, code=3).table["status"] == "skipped"
    assert len(webhook.posts) == 1
    assert load("fri", NEXT_NIGHT).counts == {"read": 3, "inserted": 1, "skipped": 2}

    replay = dest.run("replay", dest.name("people"), "--from", "thu", "--skip", "thu", *accounts, "--json")
    assert dest.rows("people", "id", "name", "city") == [
        (1, "Ada", "Surrey"),
        (2, "Grace", "New York"),
        (3, "Edsger", "Austin"),
        (4, "Barbara", "Boston"),
        (6, "Niklaus", "Zurich"),
        (7, "Frances", "Peru"),
    ]
    assert status(dest, dest.name("people"))["people"]["state"] == "ok"

    rows = audit(dest, table="audit")
    counts = "rows_read", "rows_inserted", "rows_updated", "rows_deleted", "rows_skipped"
    assert [(row["load_id"], *(row[name] for name in counts), bool(row["alerts"])) for row in rows] == [
        ("mon", 3, 3, 0, 0, 0, False),
        ("tue", 3, 2, 1, 0, 0, False),
        ("wed", 3, 1, 1, 1, 0, False),
        ("thu", 2, 0, 1, 1, 0, True),
        ("fri", 3, 1, 0, 0, 2, False),
        (replay.loads[0]["load_id"], *(replay.table[name.removeprefix("rows_")] for name in counts), False),
    ]
    assert {(row["pipeline"], row["table_name"], row["status"]) for row in rows} == {
        ("crm", dest.name("people"), "loaded")
    }
    assert "without thu" in rows[-1]["note"]
    assert "name string" in rows[0]["schema_changes"]
    assert all(row["started_at"] <= row["finished_at"] for row in rows)
    assert all(row["bytes"] > 0 for row in rows[:-1])
    if dest.url.startswith("databricks:"):
        assert all(row["statements"] > 0 and row["warehouse_seconds"] > 0 for row in rows)
    else:
        assert [row["table_version"] for row in rows] == [1, 2, 3, 4, 5, 6] and dest.version("people") == 6
