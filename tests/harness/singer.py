"""Singer messages, as lines of text."""

import json


def schema(stream, properties, key=(), **keywords):
    """A property is a whole JSON Schema, or the name of a type that may also be null."""
    properties = {
        name: {"type": [each, "null"]} if isinstance(each, str) else each for name, each in properties.items()
    }
    body = {"type": "object", "properties": properties, **keywords}
    return json.dumps({"type": "SCHEMA", "stream": stream, "schema": body, "key_properties": list(key)}) + "\n"


def record(stream, values):
    """Give `values` as JSON text to spell a number exactly."""
    text = values if isinstance(values, str) else json.dumps(values)
    return f'{{"type": "RECORD", "stream": {json.dumps(stream)}, "record": {text}}}\n'


def records(stream, rows):
    return "".join(record(stream, values) for values in rows)


def state(value):
    return json.dumps({"type": "STATE", "value": value}) + "\n"
