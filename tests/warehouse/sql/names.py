"""Maps Unity Catalog names to Spark's, whose built-in catalog allows only letters, digits and underscores."""

import hashlib
import re

from warehouse.errors import sql_error
from warehouse.unity import CATALOG, Securable

_PLAIN = re.compile(r"[a-z0-9_]{1,200}")
_FORBIDDEN = re.compile(r"[./ \x00-\x1f\x7f]")
_SPARK_NAME = re.compile(r"\bspark_catalog\b|\bstandin_[0-9a-f]{24}\b")
_originals = {"spark_catalog": CATALOG}


def qualify(kind: str, parts: list[str], catalog: str, schema: str) -> Securable:
    """Completes the name of a schema, table or volume from the statement's defaults, and checks it."""
    defaults = [catalog] if kind == "SCHEMA" else [catalog, schema]
    missing = len(defaults) + 1 - len(parts)
    path = tuple(part.lower() for part in defaults[: max(missing, 0)] + parts)
    if missing < 0 or any(not 0 < len(part) <= 255 or _FORBIDDEN.search(part) for part in path):
        raise sql_error("INVALID_PARAMETER_VALUE", "22023", f"'{'.'.join(parts)}' is not a valid {kind.lower()} name.")
    if path[:2] != ("system", "information_schema"):
        require_catalog(path[0])
    return Securable(kind, path)


def require_catalog(name: str) -> None:
    if name.lower() != CATALOG:
        raise sql_error("NO_SUCH_CATALOG_EXCEPTION", "42704", f"Catalog '{name}' was not found.")


def to_spark(name: str) -> str:
    if _PLAIN.fullmatch(name):
        return name
    substitute = "standin_" + hashlib.sha256(name.encode()).hexdigest()[:24]
    _originals[substitute] = name
    return substitute


def from_spark(text: str) -> str:
    """Restores the names in a name or an error message."""
    return _SPARK_NAME.sub(lambda match: _originals.get(match.group(), match.group()), text)


def spark_sql_name(securable: Securable) -> str:
    return ".".join(["spark_catalog", *(f"`{to_spark(part)}`" for part in securable.path[1:])])
