"""Random streams and stream maps. All names in a case start with its own prefix, so many can share one run."""

import json
from dataclasses import dataclass

from harness import singer

WORDS = ["ann", "Bob Ray", "größe", 'say "hi"', "a\\b", "", "x@y.org", "日本", "🙂", "tab\there"]
NAMES = ["id", "name", "Email", "orderTotal", "billing_address", "postal_code", "geo", "tags", "is_ok", "größe_kg"]
NAMES += ["created_at", "x", "_meta", "unit price", "a__b", "shippingAddressLine", "v2", "user", "note", "Äpfel_zahl"]
# Written into the messages as they are, so that their digits are the test's own.
FRACTIONS = ["1.50", "0.1", "-2.25", "1e3", "0.0000001", "12.0", "3", "-7", "1.5E-3"]
_UNUSABLE_RULES = [("n", "1 +"), ("n", 5), ("__else__", "keep"), ("n", "len(str(pk))")]


@dataclass
class Case:
    messages: str
    stream_maps: dict
    has_bad_record: bool

    @property
    def has_unusable_rule(self):
        """lakeload refuses these at start-up, and the SDK only if it gets as far as using them."""
        return any(
            rule in _UNUSABLE_RULES
            for rules in self.stream_maps.values()
            if isinstance(rules, dict)
            for rule in rules.items()
        )


class Property:
    """A schema, and a way to draw values that satisfy it."""

    def __init__(self, kind, schema, draw, nullable=False, members=None):
        self.kind, self.schema, self.draw, self.nullable, self.members = kind, schema, draw, nullable, members or {}


def _scalar(rng, kind):
    schema, draw = {
        "integer": ({"type": "integer"}, lambda: rng.randint(-5, 40)),
        "number": ({"type": "number"}, lambda: "\1" + rng.choice(FRACTIONS)),
        "boolean": ({"type": "boolean"}, lambda: rng.random() < 0.5),
        "string": ({"type": "string"} | rng.choice([{}, {}, {"maxLength": 9}]), lambda: rng.choice(WORDS)),
        "date": ({"type": "string", "format": "date"}, lambda: f"2024-02-{rng.randint(10, 29)}"),
        "date-time": (
            {"type": "string", "format": "date-time"},
            lambda: f"2024-03-{rng.randint(10, 31)}T04:05:06{rng.choice(['Z', '+02:00', '.250000+00:00'])}",
        ),
    }[kind]
    return Property(kind, schema, draw)


def _members(rng, count, depth):
    return {name: _property(rng, depth) for name in rng.sample(NAMES, count)}


def _anything(rng, depth=2):
    if depth == 0 or rng.random() < 0.5:
        return _scalar(rng, rng.choice(["integer", "number", "boolean", "string"])).draw()
    items = [rng.choice([None, _anything(rng, depth - 1)]) for _ in range(rng.randint(0, 3))]
    return items if rng.random() < 0.5 else dict(zip(rng.sample(WORDS, len(items)), items, strict=True))


def _property(rng, depth):
    kinds = ["integer", "integer", "number", "boolean", "string", "string", "date", "date-time", "array", "map"]
    kind = rng.choice([*kinds, "untyped", "any of"] + ["object"] * 4 * (depth > 0))
    if kind == "untyped":
        return Property(kind, {}, lambda: rng.choice([None, *WORDS, _anything(rng)]), nullable=True)
    if kind == "any of":
        first = _scalar(rng, rng.choice(["string", "date-time"]))
        return Property(kind, {"anyOf": [first.schema, {"type": "null"}]}, lambda: rng.choice([None, first.draw()]))
    if kind == "array":
        made = Property(kind, {"type": "array"}, lambda: [_anything(rng) for _ in range(rng.randint(0, 3))])
    elif kind == "map":
        made = Property(kind, {"type": "object"}, lambda: {rng.choice(WORDS): _anything(rng)})
    elif kind == "object":
        members = _members(rng, rng.randint(1, 3), depth - 1)
        schema = {"type": "object", "properties": {name: each.schema for name, each in members.items()}}

        def draw():
            present = [name for name, each in members.items() if not each.nullable or rng.random() < 0.8]
            rng.shuffle(present)
            return {name: members[name].draw() for name in present}

        made = Property(kind, schema, draw, members=members)
    else:
        made = _scalar(rng, kind)
    if rng.random() < 0.6:
        return made
    nullable = made.schema | {"type": rng.choice([[made.schema["type"], "null"], ["null", made.schema["type"]]])}
    return Property(kind, nullable, lambda: None if rng.random() < 0.3 else made.draw(), True, made.members)


# By the kind of the property X. The first list keeps that kind, so it may also replace the property.
_EXPRESSIONS = {
    "integer": (["X + 1", "X * X % 7", "int(X / 2)"], ["str(X)", "float(X) / 4", "bool(X % 2)", "md5(str(X))"]),
    "number": (["X * 2", "-X", "float(X)"], ["int(X)", "str(X)", "bool(X > 1)"]),
    "boolean": (["not X"], ["int(X)", "'yes' if X else 'no'", "str(X)"]),
    "string": (
        ["X.upper()", "X[:2]", "md5(X)", "sha256(config['salt'] + X)", "X + '@' + __stream_name__"],
        ["bool(X)", "X.split(' ')", "json.dumps([X])", "f'<{X}>'"],
    ),
    "date": (["X[:8] + '01'"], ["int(X[-2:])", "X[:4]", "datetime.date.fromisoformat(X)"]),
    "date-time": (
        ["datetime.datetime.fromisoformat(X)"],
        [
            "datetime.datetime.fromisoformat(X).date()",
            "X[:10]",
            "float(datetime.datetime.fromisoformat(X).timestamp())",
        ],
    ),
    "array": (["X[:1]", "X + [1]"], ["bool(X)"]),
}
_CONSTANTS = ["'fixed'", "__stream_name__", "__original_stream_name__", "config['salt']", "int(config.size)", "None"]


def _reference(rng, name):
    forms = [f"_[{name!r}]", f"record[{name!r}]", f"_.get({name!r})"]
    return name if name.isidentifier() and rng.random() < 0.7 else rng.choice(forms)


def _expression(rng, name, source, replaces):
    value = "self" if replaces and rng.random() < 0.3 else _reference(rng, name)
    if source.kind == "object" and not replaces:
        member, inner = rng.choice(list(source.members.items()))
        choices = [f"X.get({member!r})"] if inner.kind not in ("date", "date-time") else [f"str(X.get({member!r}))"]
    else:
        alike, others = _EXPRESSIONS.get(source.kind, ([], []))
        stated = [each for each in others if each.startswith(("int(", "str(", "float(", "bool(", "'"))]
        choices = alike + (stated if replaces else others)
    if not choices or rng.random() < 0.15:
        return value
    text = rng.choice(choices).replace("X", value)
    # Left unguarded now and then, so that a null makes it fail.
    if not source.nullable or rng.random() < 0.05:
        return text
    return f"{text} if {value} is not None else None" if not text.startswith("'") else value


def _filter(rng, properties):
    name, source = rng.choice(list(properties.items()))
    value = _reference(rng, name)
    if source.kind in ("integer", "number") and not source.nullable:
        return rng.choice([f"{value} > 2", f"0 <= {value} < 20", value])
    return rng.choice([f"{value} is not None", f"not {value}", value, "True", "pk % 2 == 0"])


def _stream_map(rng, properties, key, may_be_wrong=True):
    null = rng.choice([None, "__NULL__"])
    rules = []
    for name, source in rng.sample(list(properties.items()), rng.randint(0, min(4, len(properties)))):
        action = rng.choice(["remove", "replace", "add", "add", "rename"])
        if action == "replace" and source.kind != "any of":
            rules.append((name, _expression(rng, name, source, replaces=True)))
        if action == "add" and source.kind != "any of":
            rules.append((f"new_{len(rules)}", _expression(rng, name, source, replaces=False)))
        if action == "rename" and source.kind != "any of":
            rules.append((f"Renamed{len(rules)}", _reference(rng, name)))
        if action in ("remove", "rename"):
            rules.append((name, null))
    if rng.random() < 0.3:
        rules.append(("constant", rng.choice(_CONSTANTS)))
    if rng.random() < 0.3:
        rules.append(("__filter__", _filter(rng, properties)))
    if rng.random() < 0.25:
        rules += [("__else__", null), ("pk", "pk")]
        if rng.random() < 0.3:
            rules.append(("whole", "record"))
    if rng.random() < 0.2:
        choice = rng.choice([None, [], ["pk"], ["bucket"], ["bucket", "pk"]])
        rules += [("__key_properties__", choice), ("bucket", "int(pk % 3)")]
    # A property that is renamed is named before it is removed, or the SDK forgets its type.
    rules.sort(key=lambda rule: (rule[1] == null and not rule[0].startswith("__"), rng.random()))
    if may_be_wrong and rng.random() < 0.12:
        mistakes = [*_UNUSABLE_RULES, ("n", "missing + 1"), ("__filter__", "absent > 1")]
        mistakes += [("__key_properties__", ["nowhere"]), ("n", "int(pk / 0)")]
        rules.append(rng.choice(mistakes + [("pk", null)] * (2 if key else 0)))
    return dict(rules)


def _stream_maps(rng, prefix, stream, properties, key):
    patterns = [stream, stream, f"{prefix}*", f"{prefix}?rders", f"{prefix}[m-p]rder[!x]", f"{prefix}[!o]*"]
    maps = {}
    chosen = rng.sample(patterns, rng.choice([0, 1, 1, 1, 1, 2, 2, 3]))
    for pattern in chosen:
        # The SDK alone checks the key of a map that a later one replaces.
        rules = _stream_map(rng, properties, key, may_be_wrong=len(chosen) == 1)
        maps[pattern] = rng.choice([None, "__NULL__"]) if rng.random() < 0.06 else rules
        if isinstance(maps[pattern], dict) and rng.random() < 0.25:
            aliases = [f"{prefix}new", f"raw-{prefix}new", f"{prefix}new.v2", f"'{prefix}quoted'", "my table"]
            maps[pattern]["__alias__"] = rng.choice([*aliases, "__stream_name__ + '_v2'", "__stream_name__.upper()"])
    for number in range(rng.choice([0, 0, 0, 1, 2])):
        maps[f"{prefix}copy{number}"] = _stream_map(rng, properties, key) | {"__source__": rng.choice(patterns)}
    return maps


def random_case(rng, prefix):
    stream = f"{prefix}orders"
    properties = _members(rng, rng.randint(1, 6), depth=3)
    key = rng.choice([[], ["pk"]])
    keywords = {"required": ["pk", *rng.sample(list(properties), 1)]} if rng.random() < 0.3 else {}
    records = [
        {"pk": number} | {name: each.draw() for name, each in properties.items()} for number in range(rng.randint(1, 6))
    ]
    maps = _stream_maps(rng, prefix, stream, properties, key)
    has_bad_record = not maps and rng.random() < 0.4
    if has_bad_record:
        records[-1]["pk"] = "one"
    schemas = {"pk": {"type": "integer"}} | {name: each.schema for name, each in properties.items()}
    lines = [_with_bare_numbers(json.dumps(each, ensure_ascii=rng.random() < 0.5)) for each in records]
    return Case(singer.schema(stream, schemas, key, **keywords) + singer.records(stream, lines), maps, has_bad_record)


def _with_bare_numbers(text):
    for number in FRACTIONS:
        text = text.replace(json.dumps("\1" + number), number)
    return text
