"""Binds a request's named parameters, and expands IDENTIFIER(...) so that later steps see plain names."""

import re
from dataclasses import dataclass, replace

from warehouse.errors import sql_error
from warehouse.sql.tokens import Cursor, Token, string_literal, tokenize

_TYPE = re.compile(r"[A-Za-z_ ]+(\(\d+(, ?\d+)?\))?")


@dataclass(frozen=True)
class Parameter:
    value: str | None
    type: str = "STRING"


def bind(tokens: list[Token], parameters: dict[str, Parameter]) -> list[Token]:
    """A marker becomes a CAST, which Spark's grammar takes only as an expression, as a warehouse takes a marker."""
    cursor = Cursor(tokens)
    bound = []
    while not cursor.done():
        lead = cursor.peek().lead
        if cursor.at("IDENTIFIER ("):
            cursor.take()
            name = tokenize(_identifier_text(cursor.parenthesized(), parameters))
            Cursor(name).dotted_name()
            if any(not token.is_name if index % 2 == 0 else token.key != "." for index, token in enumerate(name)):
                raise Cursor(name).unexpected()
            bound += [replace(name[0], lead=lead), *name[1:]]
        elif _at_marker(cursor) and cursor.peek(1).text in parameters:
            cursor.take()
            bound.append(Token("generated", _expression(parameters[cursor.take().text]), lead))
        else:
            bound.append(cursor.take())
    return bound


def _at_marker(cursor: Cursor) -> bool:
    """True at :name, but not at the colon of STRUCT<a:INT>."""
    follows_name = cursor.peek(-1).is_name and not cursor.peek().lead
    return cursor.peek().key == ":" and cursor.peek(1).kind == "word" and not follows_name


def _expression(parameter: Parameter) -> str:
    if not _TYPE.fullmatch(parameter.type):
        raise sql_error("INVALID_PARAMETER_MARKER_VALUE.INVALID_DATA_TYPE", "22023", f"Bad type {parameter.type}.")
    value = "NULL" if parameter.value is None else string_literal(parameter.value)
    return f"CAST({value} AS {parameter.type})"


def _identifier_text(argument: Cursor, parameters: dict[str, Parameter]) -> str:
    text = ""
    while not argument.done():
        if argument.accept(":"):
            name = argument.identifier()
            if name not in parameters or parameters[name].value is None:
                raise sql_error("UNBOUND_SQL_PARAMETER", "42P02", f"Found the unbound parameter: {name}.")
            text += parameters[name].value
        else:
            text += argument.string()
        argument.accept("| |")
    return text
