"""Changes of key, and the placeholders that stand for large values that did not change."""

import hashlib
import uuid
from datetime import date

import pytest

from harness.debezium import (
    HARD,
    HISTORY,
    MODES,
    SPLIT,
    UNAVAILABLE,
    base64_of,
    create,
    delete,
    feed,
    feed_split,
    field,
    flattened,
    lines,
    live,
    pipe,
    row,
    time_of,
    update,
    versions,
    with_schema,
)

JSON = "io.debezium.data.Json"
SOME_UUID = "00000000-0000-4000-8000-000000000001"


def array_of(kind, name=None):
    return field("array", items=field(kind, name))


def name_uuid(text):
    return str(uuid.UUID(bytes=hashlib.md5(text.encode()).digest(), version=3))


# A column's schema, a value as it is sent and as it is stored, and what the connector makes of the placeholder.
SHAPES = {
    "text": (field("string"), "large", "large", str),
    "jsonb": (field("string", JSON), "[1]", "[1]", str),
    "bytea": (field("bytes"), "AAE=", b"\0\1", lambda text: base64_of(text.encode())),
    "text[]": (array_of("string"), ["a", "b"], ["a", "b"], lambda text: [text]),
    "bytea[]": (array_of("bytes"), ["AAE="], [b"\0\1"], lambda text: [base64_of(text.encode())]),
    "integer[]": (array_of("int32"), [1, 2], [1, 2], lambda text: list(text.encode())),
    "bigint[]": (array_of("int64"), [2**40], [2**40], lambda text: list(text.encode())),
    "date[]": (array_of("int32", "io.debezium.time.Date"), [1], [date(1970, 1, 2)], lambda text: list(text.encode())),
    "uuid[]": (array_of("string", "io.debezium.data.Uuid"), [SOME_UUID], [SOME_UUID], lambda text: [name_uuid(text)]),
    "hstore as JSON": (field("string", JSON), '{"a":"b"}', '{"a":"b"}', lambda text: f'{{"{text}":"{text}"}}'),
    "hstore as a map": (
        field("map", keys=field("string"), values=field("string")),
        {"a": "b"},
        [("a", "b")],
        lambda text: {text: text},
    ),
}


def moved(at, old, new, value=UNAVAILABLE):
    """A change of key as PostgreSQL's connector sends it."""
    return [delete(at, row(old)), None, create(at, row(new, value))]


def moved_by_update(at, old, new, value=UNAVAILABLE):
    return [update(at, row(new, value), row(old))]


MOVES = pytest.mark.parametrize("move", [moved, moved_by_update])


def feed_steps(lake, split, steps, *flags):
    """A step is a list of events that stay in one load."""
    for load in steps if split else [[event for step in steps for event in step]]:
        feed(lake, load, *flags)


@pytest.mark.parametrize("marker", [UNAVAILABLE, "(same)"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_the_placeholder_inherits_from_the_load_and_from_the_table(lake, shape, marker):
    schema, sent, stored, disguise = SHAPES[shape]

    def change(at, key, value):
        return with_schema(update(at, row(key, value, n=at)), v=schema)

    flags = ["--unchanged-marker", marker] * (marker != UNAVAILABLE)
    feed(lake, [change(1, 1, sent), change(2, 2, sent), change(3, 1, disguise(marker))], *flags)
    feed(lake, [change(4, 2, disguise(marker))])
    assert live(lake, "id", "v", "n") == [(1, stored, 3), (2, stored, 4)]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_is_known_without_a_schema_too(lake, shape):
    _, sent, _, disguise = SHAPES[shape]
    feed(lake, [create(1, row(key, sent)) for key in (1, 2, 3)] + [update(2, row(2, disguise(UNAVAILABLE)))])
    feed(lake, [update(3, row(3, disguise(UNAVAILABLE)))])
    (_, untouched), *others = live(lake)
    assert untouched is not None
    assert others == [(2, untouched), (3, untouched)]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (field("string"), UNAVAILABLE + " "),
        (field("string"), UNAVAILABLE[:-1]),
        (field("string"), base64_of(UNAVAILABLE.encode())[:-4]),
        (field("string"), None),
        (array_of("string"), [UNAVAILABLE, "a"]),
        (array_of("string"), []),
        (array_of("int32"), list(UNAVAILABLE.encode())[:-1]),
    ],
)
def test_a_value_that_is_only_like_the_placeholder_is_stored(lake, schema, value):
    feed(lake, [with_schema(update(1, row(1, value)), v=schema), with_schema(update(0, row(1, None)), v=schema)])
    assert live(lake) == [(1, value)]


def test_another_marker_makes_the_default_one_a_value(lake):
    feed(lake, [create(1, row(1, "a")), update(2, row(1, UNAVAILABLE))], "--unchanged-marker", "(same)")
    assert live(lake) == [(1, UNAVAILABLE)]


@SPLIT
def test_each_column_inherits_its_own_last_value_even_a_null(lake, split):
    same = UNAVAILABLE
    images = [("a", "a", "a"), ("b", same, None), (same, "c", same), (same, same, same)]
    feed_split(lake, split, [update(at, row(1, v, w=w, x=x)) for at, (v, w, x) in enumerate(images)])
    assert live(lake, "v", "w", "x") == [("b", "c", None)]


def test_within_a_load_the_previous_change_is_found_by_position(lake):
    feed(lake, [update(3, row(1, UNAVAILABLE)), update(2, row(1, "b")), create(1, row(1, "a"))])
    assert live(lake) == [(1, "b")]


def test_a_stale_change_in_the_load_does_not_hide_the_tables_newer_value(lake):
    feed(lake, [update(5, row(1, "new"))])
    feed(lake, [update(4, row(1, "stale")), update(6, row(1, UNAVAILABLE))])
    assert live(lake) == [(1, "new")]


def test_a_flattened_row_inherits_too(lake):
    feed(lake, [flattened(update(at, row(1, value)), "table", "lsn") for at, value in enumerate(["a", UNAVAILABLE])])
    assert live(lake) == [(1, "a")]


def test_with_nothing_to_inherit_the_value_is_null_and_there_is_a_warning(lake):
    run = feed(lake, map(with_schema, [create(1, row(1, "a")), update(2, row(2, UNAVAILABLE))]))
    assert live(lake) == [(1, "a"), (2, None)]
    assert "warning" in run.stderr


def test_a_placeholder_in_the_delete_of_an_unseen_key_is_not_stored(lake):
    feed(lake, [create(1, row(1, "a")), delete(2, row(2, UNAVAILABLE))])
    assert lake.rows("t", "id", "v") == [(1, "a"), (2, None)]


@SPLIT
def test_an_inherited_value_opens_no_version_by_itself(lake, split):
    events = [create(1, row(1, "a", n=1)), update(2, row(1, UNAVAILABLE, n=1)), update(3, row(1, UNAVAILABLE, n=2))]
    feed_split(lake, split, events, *HISTORY)
    assert versions(lake) == [(1, "a", 1, 3), (1, "a", 3, None)]


@SPLIT
def test_an_update_of_the_key_deletes_the_old_row_for_good(lake, split):
    first = create(1, row(1, "a"))
    feed_split(lake, split, [first, update(2, row(2, "b"), row(1, "a")), first])
    assert lake.rows("t", "id", "v", "_deleted_at") == [(1, "a", time_of(2)), (2, "b", None)]


def test_a_change_to_one_part_of_a_key_is_a_change_of_key(lake):
    pipe(lake, [create(1, row(1, "a")), update(2, row(1, "b"), row(1, "a"))], "--key", "id,v", *HARD)
    assert live(lake) == [(1, "b")]


@pytest.mark.parametrize("before", [{"v": "a"}, row(None, "a")], ids=["absent", "null"])
def test_a_before_image_without_the_key_is_no_change_of_key(lake, before):
    feed(lake, [create(1, row(1, "a")), update(2, row(1, "b"), before)])
    assert lake.rows("t", "id", "v") == [(1, "b")]


def test_a_key_that_is_only_spelled_differently_has_not_changed(lake):
    after = update(2, row("é", "b"), row("OLD", "a"))
    feed(lake, [create(1, row("é", "a")), lines([after]).strip().replace("OLD", "\\u00e9")], *HISTORY)
    assert versions(lake) == [("é", "a", 1, 2), ("é", "b", 2, None)]


@MODES
@SPLIT
@MOVES
def test_a_new_key_inherits_from_the_old_keys_row(lake, move, split, flags):
    first = [create(1, row(1, "large")), create(2, row(2, "not this")), delete(3, row(2))]
    feed_steps(lake, split, [first, move(4, 1, 2), [update(5, row(2, UNAVAILABLE))]], *flags)
    assert live(lake) == [(2, "large")]


@MODES
@SPLIT
@MOVES
def test_values_follow_a_chain_of_keys_that_swaps_two_rows(lake, move, split, flags):
    feed(lake, [create(1, row(1, "one")), create(2, row(2, "two"))], *flags)
    feed_steps(lake, split, [move(3, 1, 9), move(4, 2, 1), move(5, 9, 2)])
    assert live(lake) == [(1, "two"), (2, "one")]


@MODES
@MOVES
def test_a_new_key_inherits_what_the_old_key_had_then_and_not_later(lake, move, flags):
    feed(lake, [create(1, row(1, "first"))], *flags)
    feed(lake, [update(2, row(1, "second")), *move(3, 1, 2), create(4, row(1, "third"))])
    assert live(lake) == [(1, "third"), (2, "second")]


@MODES
@MOVES
def test_a_change_of_key_that_is_sent_again_keeps_its_value(lake, move, flags):
    feed(lake, [create(1, row(1, "large"))], *flags)
    for _ in range(2):
        feed(lake, move(2, 1, 2))
        assert live(lake) == [(2, "large")]


def test_a_create_does_not_inherit_from_an_unrelated_delete_before_it(lake):
    feed(lake, [create(1, row(1, "private")), delete(2, row(1)), create(3, row(2, UNAVAILABLE))])
    assert live(lake) == [(2, None)]


def test_sql_servers_change_of_key_has_two_serial_numbers(lake):
    old = delete(9, row(1, UNAVAILABLE), connector="sqlserver", event_serial_no=1)
    new = create(9, row(2, UNAVAILABLE), connector="sqlserver", event_serial_no=2)
    feed(lake, [create(1, row(1, "large"), connector="sqlserver"), old, new])
    assert live(lake) == [(2, "large")]
