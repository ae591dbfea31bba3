"""Splits SQL as Spark's lexer does, so that rewrites never touch literals, quoted names or comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from warehouse.errors import SqlError, syntax_error

Kind = Literal["word", "quoted", "string", "symbol", "generated"]

# A doubled quote is not an escape in a string: 'a''b' is two adjacent literals, which read as "ab".
_TOKEN = re.compile(
    r"""(?P<string>[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")
      | (?P<quoted>`(?:[^`]++|``)*+`)
      | (?P<word>\w+)
      | (?P<symbol>::|=>|[^'"`])""",
    re.VERBOSE | re.DOTALL,
)
_BLANKS_AND_LINE_COMMENTS = re.compile(r"(?:\s+|--(?:\\\n|[^\r\n])*)*")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_VARIABLE = re.compile(r"\$\{\S+?\}")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[01][0-7]{2}|.)", re.DOTALL)
_SHORT_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}


@dataclass(frozen=True, slots=True)
class Token:
    kind: Kind
    text: str
    lead: str = " "  # The blanks and comments before it.

    @property
    def key(self) -> str:
        """What keywords and punctuation are compared with. Empty for anything quoted, which is never either."""
        return self.text.upper() if self.kind in ("word", "symbol") else ""

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")

    @property
    def name(self) -> str:
        return self.text[1:-1].replace("``", "`") if self.kind == "quoted" else self.text


def tokenize(sql: str) -> list[Token]:
    tokens = []
    position = 0
    while (start := _skip_blanks_and_comments(sql, position)) < len(sql):
        match = _TOKEN.match(sql, start)
        if not match:
            raise syntax_error(f"Syntax error at or near {sql[start : start + 20]}: unclosed quote.")
        tokens.append(Token(match.lastgroup, match.group(), sql[position:start]))
        position = match.end()
    return tokens


def render(tokens: list[Token]) -> str:
    return "".join(token.lead + token.text for token in tokens)


def string_literal(value: str) -> str:
    """A literal that Spark reads back as exactly `value`."""
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\{") + "'"


def _skip_blanks_and_comments(sql: str, position: int) -> int:
    while True:
        position = _BLANKS_AND_LINE_COMMENTS.match(sql, position).end()
        if not sql.startswith("/*", position):
            return position
        depth = 0
        for mark in _COMMENT_MARK.finditer(sql, position):
            depth += 1 if mark.group() == "/*" else -1
            if depth == 0:
                position = mark.end()
                break
        else:
            raise syntax_error("Unclosed bracketed comment.")


def _string_value(literal: str) -> str:
    """Spark's reading of a literal, including its replacement of an unset ${variable} with nothing."""
    literal = _VARIABLE.sub("", literal)
    return literal[2:-1] if literal[0] in "rR" else _ESCAPE.sub(_unescape, literal[1:-1])


def _unescape(match: re.Match[str]) -> str:
    code = match.group(1)
    if len(code) == 1:
        return _SHORT_ESCAPES.get(code, code)
    return chr(int(code[1:], 16) if code[0] in "uU" else int(code, 8))


class Cursor:
    """Reads tokens left to right. Methods that demand something raise PARSE_SYNTAX_ERROR without it."""

    def __init__(self, tokens: list[Token], position: int = 0) -> None:
        self.tokens = tokens
        self.position = position

    def done(self) -> bool:
        return self.position >= len(self.tokens)

    def peek(self, ahead: int = 0) -> Token:
        """The token `ahead` places on, or behind if negative; an empty one beyond either end."""
        index = self.position + ahead
        return self.tokens[index] if 0 <= index < len(self.tokens) else Token("symbol", "")

    def take(self) -> Token:
        if self.done():
            raise self.unexpected()
        self.position += 1
        return self.peek(-1)

    def rest(self) -> list[Token]:
        return self.tokens[self.position :]

    def at(self, phrase: str) -> bool:
        return all(self.peek(ahead).key == word for ahead, word in enumerate(phrase.split()))

    def accept(self, *phrases: str) -> str | None:
        """Consumes and returns the first of `phrases` that comes next."""
        for phrase in phrases:
            if self.at(phrase):
                self.position += len(phrase.split())
                return phrase
        return None

    def expect(self, *phrases: str) -> str:
        if phrase := self.accept(*phrases):
            return phrase
        raise self.unexpected()

    def expect_end(self) -> None:
        if not self.done():
            raise self.unexpected()

    def identifier(self) -> str:
        if not self.peek().is_name:
            raise self.unexpected()
        return self.take().name

    def dotted_name(self) -> list[str]:
        parts = [self.identifier()]
        while self.peek().key == "." and self.peek(1).is_name:
            self.take()
            parts.append(self.identifier())
        return parts

    def string(self) -> str:
        if self.peek().kind != "string":
            raise self.unexpected()
        value = ""
        while self.peek().kind == "string":
            value += _string_value(self.take().text)
        return value

    def option_value(self) -> str:
        """A string, or a bare word such as true."""
        return self.take().text if self.peek().kind == "word" else self.string()

    def parenthesized(self) -> "Cursor":
        """Consumes a balanced pair of parentheses and returns a cursor over what is between them."""
        self.expect("(")
        start, depth = self.position, 1
        while depth:
            depth += {"(": 1, ")": -1}.get(self.take().key, 0)
        return Cursor(self.tokens[start : self.position - 1])

    def each_item(self) -> Iterator["Cursor"]:
        """Yields once for each item of a parenthesized, comma-separated list; the caller consumes the item."""
        items = self.parenthesized()
        yield items
        while items.accept(","):
            yield items
        items.expect_end()

    def unexpected(self) -> SqlError:
        near = "end of input" if self.done() else f"'{self.peek().text}'"
        return syntax_error(f"Syntax error at or near {near}.")
