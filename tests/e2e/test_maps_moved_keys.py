"""Changes of key whose unchanged values a stream map has dropped."""

import json

from harness.debezium import MODES, UNAVAILABLE, create, delete, feed, live, row, update, with_schema

WITHOUT_V = ("--stream-maps", json.dumps({"t": {"v": None}}))


@MODES
def test_a_change_of_key_needs_no_value_that_the_map_drops(lake, flags):
    feed(lake, [create(1, row(1, "long", n=1)), update(2, row(2, UNAVAILABLE, n=2), row(1))], *flags, *WITHOUT_V)
    assert live(lake, "id", "n") == [(2, 2)]


@MODES
def test_such_a_change_hands_its_values_on_to_the_next_key(lake, flags):
    events = [
        create(1, row(1, "long", w="first")),
        update(2, row(2, UNAVAILABLE, w="second"), row(1)),
        update(3, row(3, UNAVAILABLE, w=UNAVAILABLE), row(2)),
    ]
    feed(lake, events, *flags, *WITHOUT_V)
    assert live(lake, "id", "w") == [(3, "second")]


@MODES
def test_a_change_of_key_may_be_the_first_event_to_spell_the_key_anew(lake, flags):
    events = [
        create(1, {"id": 1, "v": "long"}),
        delete(2, {"ID": 1, "v": "long"}),
        create(2, {"ID": 2, "v": UNAVAILABLE}),
    ]
    feed(lake, [with_schema(each) for each in events], *flags, "--stream-maps", json.dumps({"t": {"w": "v"}}))
    assert live(lake, "id", "v", "w") == [(2, "long", "long")]
