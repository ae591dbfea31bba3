"""Valid inputs for each fuzz target to start from. tests/fuzz/targets.h gives their forms."""

from __future__ import annotations

import json
import string
import struct
from functools import cache

from tools.shell import ROOT

SCHEMA = {
    "type": "object",
    "required": ["id"],
    "$defs": {"code": {"type": "string", "pattern": "^[a-z]+$", "minLength": 1, "enum": ["a", "b"]}},
    "properties": {
        "id": {"type": "integer", "minimum": 0, "exclusiveMaximum": 1e9},
        "price": {"type": ["number", "null"], "multipleOf": 0.01},
        "exact": {"type": "string", "format": "singer.decimal", "precision": 9, "scale": 2},
        "at": {"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]},
        "tags": {"type": "array", "items": {"$ref": "#/$defs/code"}, "uniqueItems": True, "contains": {"const": "a"}},
        "user": {"type": "object", "properties": {"age": {"type": "integer"}}, "additionalProperties": False},
    },
}
LOGIC = {
    "if": {"not": {"maxProperties": 1}},
    "then": {"oneOf": [{"dependentRequired": {"id": ["at"]}}, {"propertyNames": {"maxLength": 1}}]},
    "else": {"allOf": [{"patternProperties": {"^t": {"prefixItems": [True], "unevaluatedItems": False}}}]},
    "unevaluatedProperties": {"$ref": "#"},
}
ROW = {"id": 1, "price": 2.5, "exact": "3.25", "at": "2024-02-29T03:04:05.5+01:00", "tags": ["a"], "user": {"age": 3}}

EXPRESSIONS = [
    "md5(config['seed'] + self.strip().lower()) if id > 1 and none is None else sha256(name)[:-3:2]",
    "f'{price:>10,.2f} {name!r} {id:#x}' + '%5s %d' % (tags, id) + '{0[age]}'.format(user)",
    "round(price * 3 / 7, 2) + huge // 7 % 5 ** 2 - int('12') << 3 | abs(-id)",
    "(datetime.datetime.fromisoformat(at) + datetime.timedelta(days=1.5))"
    ".astimezone(datetime.timezone.utc).isoformat()",
    "datetime.datetime.strptime('2024-03-10 1', '%Y-%m-%d %H').strftime('%j %U %c')",
    "json.dumps({'a': [each.upper() for each in sorted(tags) if each in 'ab']}, indent=1) + str(json.loads('[1e3]'))",
    "', '.join(name.replace('o', 'x').title().split()).zfill(9).center(20) * 2",
    "max(len(record), float('1.5'), _.get('id', 0)) <= user.age < sum([1, 2])",
]
URLS = [
    "mysql://me:p%40ss@[::1]:3306/shop?ssl-mode=required&connect_timeout=5",
    "odbc:Driver={a b};Server=h;UID=me;PWD={x}}y};",
    "kafka://h:9092,i:9092/shop.*,^a+?sasl.password=x%20y&security.protocol=SSL",
    "s3://bucket/a/b/",
    "abfss://box@account.dfs.core.windows.net/a",
    "gs://bucket",
    "databricks://h.example/main?warehouse=abc",
    "jdbc:databricks://h.example:443/default;httpPath=/sql/1.0/warehouses/abc?o=1;AuthMech=3;UID=token;PWD=x;ssl=1",
]
TEXT_VALUES = [
    *("a", "t", "-3", "7", "9", "1.5e3", "NaN", "5", "12345.678", "1", "2024-02-29"),
    *("2024-02-29 01:02:03.5+00", "0001-01-01 00:00:00", "\\x00ff", "{}", "u"),
]


def _lines(*values: object) -> bytes:
    return "".join(json.dumps(value) + "\n" for value in values).encode()


def _singer() -> list[bytes]:
    messages = _lines(
        {"type": "SCHEMA", "stream": "a-b", "schema": SCHEMA, "key_properties": ["id"]},
        {"type": "RECORD", "stream": "a-b", "record": ROW, "version": 1, "time_extracted": ROW["at"]},
        {"type": "RECORD", "stream": "a-b", "record": {"id": 1, "_sdc_deleted_at": ROW["at"]}},
        {"type": "ACTIVATE_VERSION", "stream": "a-b", "version": 1},
        {"type": "STATE", "value": {"bookmarks": {"a-b": {"at": 1}}, "currently_syncing": None}},
    )
    return [messages, (ROOT / "examples/shop.singer").read_bytes()]


def _debezium() -> list[bytes]:
    def field(name: str, kind: str, logical: str = "", **parameters: str) -> dict[str, object]:
        return {"field": name, "type": kind, "optional": True, "name": logical or None, "parameters": parameters}

    fields = [
        field("id", "int32"),
        field("price", "bytes", "org.apache.kafka.connect.data.Decimal", scale="2"),
        field("day", "int32", "io.debezium.time.Date"),
        field("at", "int64", "io.debezium.time.MicroTimestamp"),
        field("zoned", "string", "io.debezium.time.ZonedTimestamp"),
        field("clock", "int64", "io.debezium.time.NanoTime"),
        field("tags", "array") | {"items": {"type": "string"}},
    ]
    row = {"id": 1, "price": "BNI=", "day": 19000, "at": 10**15, "zoned": ROW["at"], "clock": 5, "tags": ["a"]}
    schema = {"type": "struct", "fields": [field(side, "struct") | {"fields": fields} for side in ("before", "after")]}
    sources: list[dict[str, object]] = [
        {"connector": "postgresql", "schema": "s", "table": "t", "lsn": 5, "sequence": '["1","5"]', "ts_ms": 1},
        {"connector": "mysql", "db": "s", "table": "t", "file": "bin.000002", "pos": 4, "row": 0, "snapshot": "last"},
        {"connector": "sqlserver", "table": "t", "commit_lsn": "1:2:3", "change_lsn": "1:2:1", "event_serial_no": 1},
    ]
    made = []
    for source in sources:
        events = [{"op": op, "before": row, "after": row, "source": source} for op in "rudt"]
        made += [_lines(*events), _lines({"schema": schema, "payload": events[1]})]
    return [*made, _lines(row | {"__op": "u", "__deleted": "false", "__table": "t", "__lsn": 3})]


def _pgoutput() -> list[bytes]:
    made = []
    for number, text in enumerate([*TEXT_VALUES, *(f'{{"{text}",NULL}}' for text in TEXT_VALUES)]):
        columns = b"\1id\0" + struct.pack(">Ii", 3, -1) + b"\0v\0" + struct.pack(">Ii", number, -1)
        key = b"\0\2t\0\0\0\0011"
        row = key + b"t" + struct.pack(">I", len(text)) + text.encode()
        changes = b"\0N" + row, b"\1O" + row + b"N" + key + b"u", b"\2K" + key + b"n"
        made.append(b"s\0t\0d\0\2" + columns + b"".join(bytes([len(change)]) + change for change in changes))
    return made


def _copy() -> list[bytes]:
    def counted(value: bytes) -> bytes:
        return struct.pack(">i", len(value)) + value

    numeric = struct.pack(">hhHhhh", 2, 0, 0x4000, 3, 12, 3450)
    values = [b"a", b"\1", *(bytes(size) for size in (2, 4, 8, 4, 8, 4)), numeric, numeric]
    values += [bytes(4), bytes(8), bytes(8), b"\xff", b"\1{}", bytes(16)]
    values += [struct.pack(">iiIii", 1, 1, 23, 2, 1) + counted(value) + b"\xff" * 4 for value in values]
    header = b"PGCOPY\n\xff\r\n\0" + bytes(8)
    return [bytes([number]) + header + b"\0\1" + counted(value) + b"\xff\xff" for number, value in enumerate(values)]


def _delta_log() -> list[bytes]:
    def column(number: int, kind: object) -> dict[str, object]:
        mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"p{number}"}
        return {"name": f"c{number}", "type": kind, "nullable": True, "metadata": mapping}

    nested = {"type": "map", "keyType": "string", "valueContainsNull": True}
    nested["valueType"] = {"type": "array", "elementType": "decimal(9,2)", "containsNull": True}
    made = []
    for first, mode in (("long", "none"), ("timestamp", "name"), ("decimal(9,2)", "id")):
        fields = [column(1, first), column(2, "date"), column(3, nested)]
        name = "c" if mode == "none" else "p"
        statistics = {"numRecords": 2, "minValues": {f"{name}1": 1}, "maxValues": {f"{name}1": 2}, "nullCount": {}}
        features = ["columnMapping", "deletionVectors"]
        protocol = {
            "minReaderVersion": 3,
            "minWriterVersion": 7,
            "readerFeatures": features,
            "writerFeatures": features,
        }
        metadata = {
            "id": "x",
            "schemaString": json.dumps({"type": "struct", "fields": fields}),
            "format": {"provider": "parquet"},
        }
        settings = {"partitionColumns": ["c2"], "configuration": {"delta.columnMapping.mode": mode}}
        add = {"path": "a%20b", "size": 1, "modificationTime": 1, "partitionValues": {f"{name}2": "2024-01-01"}}
        made.append(
            _lines(
                {"protocol": protocol},
                {"metaData": metadata | settings},
                {"add": add | {"stats": json.dumps(statistics)}},
                {"remove": {"path": "c", "deletionTimestamp": 1}},
                {"txn": {"appId": "lakeload:x", "version": 1}},
                {"domainMetadata": {"domain": "delta.clustering", "configuration": "{}", "removed": False}},
            )
        )
    checkpoint = _lines({"version": 5}, {"checkpointMetadata": {"version": 5}}) + made[0]
    made += [checkpoint, checkpoint + _lines({"sidecar": {"path": "a%20b.parquet", "sizeInBytes": 1}})]
    return [log + padding for log in made for padding in (b"", b"\n")]


def _z85(word: int) -> str:
    digits = string.digits + string.ascii_letters + ".-:+=^!/*?&<>()[]{}@%$#"
    return "".join(digits[word // 85**place % 85] for place in reversed(range(5)))


def _deletion_vectors() -> list[bytes]:
    # Rows 3 and 4, as one array container of one 32-bit bitmap.
    bitmap = struct.pack("<IQIIIHHIHH", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 3, 4)
    inline = "".join(_z85(word) for (word,) in struct.iter_unpack(">I", bitmap))
    places = [("u", "ab" + "0" * 20), ("p", "t/v.bin"), ("i", inline)]
    return [
        _lines({"storageType": kind, "pathOrInlineDv": name, "offset": 1, "cardinality": 2}) + bitmap
        for kind, name in places
    ]


@cache
def seeds() -> dict[str, list[bytes]]:
    return {
        "singer": _singer(),
        "json_schema": [_lines(SCHEMA, ROW), _lines(LOGIC, ROW)],
        "expression": [text.encode() for text in EXPRESSIONS],
        "debezium": _debezium(),
        "pgoutput": _pgoutput(),
        "copy": _copy(),
        "delta_log": _delta_log(),
        "deletion_vector": _deletion_vectors(),
        "url": [text.encode() for text in URLS],
        "csv": [
            (ROOT / "examples/customer_changes.csv").read_bytes(),
            b'sep=;\r\nid;"a ""b""";day\r\n007;"1.234,5";31.01.2024 10:00\r\n;;\r\n',
        ],
        "json_scanner": [_lines(ROW).strip()],
        "jsonl": [_lines(ROW, {"id": None, "user": {"more": [1.5e300, {}]}})],
    }
