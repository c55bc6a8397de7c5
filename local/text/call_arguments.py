"""Turns a tool call's arguments into JSON as they stream, from whichever syntax the model writes them in."""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from .call_syntax import GEMMA_QUOTE
from .cursor import Cursor, Reading, Write

_KINDS = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"integer", "number"},
    str: {"string"},
    list: {"array"},
    dict: {"object"},
}
_DEEPEST_SCHEMA = 8
_JSON_PIECE = re.compile(r'\\.|["{}]|[^\\"{}]+', re.DOTALL)
_KEY_TAG = re.compile(
    r"\s*(?:<parameter=([^>]*)>(?:\n|(?=[^\n]))|<arg_key>([^<]*)</arg_key>\s*<arg_value>"
    r"|(?P<end></function>|(?=</tool_call>)))"
)
_LEXEME = re.compile(
    r"""\s*(?:(?P<quote><\|"\|>|["'])|(?P<mark>[][(){},:=])"""
    r"""|(?P<word>[^][(){},:="'\s][^][(){},:="']*)(?=(?P<next>[][(){},:=])))"""
)
# Some models do not escape a quote, so it ends its string only where a value can end.
_STRING_PIECE = (
    r"""(?P<end>QUOTE(?=\s*[]),:}]))|(?P<escape>\\(?:u[0-9a-fA-F]{4}|["'\\/bfnrt]))"""
    r"""|[^\\QUOTE]+|QUOTE(?=\s*\S)|\\(?=[^u]|u.{4})"""
)
_STRING_PIECES = {quote: re.compile(_STRING_PIECE.replace("QUOTE", quote), re.DOTALL) for quote in "\"'"}


def allowed_kinds(schema: Any, root: dict[str, Any], depth: int = _DEEPEST_SCHEMA) -> set[str]:
    """The JSON types that a part of the schema `root` names. Empty if it names none."""
    if not isinstance(schema, dict) or not depth:
        return set()
    listed = {key: value for key, value in schema.items() if isinstance(value, list)}
    kinds = set(map(str, listed.get("type", [schema["type"]] if "type" in schema else [])))
    for value in listed.get("enum", [schema["const"]] if "const" in schema else []):
        kinds |= _KINDS.get(type(value), set())
    options = [each for key in ("anyOf", "oneOf", "allOf") for each in listed.get(key, [])]
    with suppress(LookupError, TypeError, ValueError):
        _, section, name = str(schema["$ref"]).split("/")
        options.append(root[section][name])
    return kinds.union(*(allowed_kinds(option, root, depth - 1) for option in options))


class Arguments:
    """Each `from_` method reads the arguments of one call, and writes their JSON in pieces."""

    def __init__(self, cursor: Cursor, write: Write, schema: dict[str, Any] | None) -> None:
        self._cursor, self._write, self._schema = cursor, write, schema or {}

    def from_json(self) -> Reading[None]:
        depth, in_string = 0, False
        while True:
            piece = (yield from self._cursor.take(_JSON_PIECE))[0]
            in_string ^= piece == '"'
            depth += 0 if in_string else {"{": 1, "}": -1}.get(piece, 0)
            self._write(piece)
            if not depth:
                return

    def from_tags(self) -> Reading[None]:
        """Each value is bare text between tags, so only the schema tells the string "7" from the number."""
        comma = ""
        self._write("{")
        while (tag := (yield from self._cursor.take(_KEY_TAG)))["end"] is None:
            key = tag[1] or tag[2] or ""
            self._write(f'{comma}"{_escaped(key)}": ')
            ends = ["</arg_value>"] if tag[1] is None else ["\n</parameter>", "</parameter>"]
            kinds, comma = self._kinds(key), ", "
            yield from self._value(partial(self._bare, ends), kinds, is_string=kinds == {"string"})
        self._write("}")

    def from_literals(self) -> Reading[None]:
        """Python's `(city='Oslo', days=[1, 2])` or Gemma's `{city:<|"|>Oslo<|"|>,days:[1,2]}`."""
        closers: list[str] = []
        kinds: set[str] = set()
        comma = ""
        while True:
            lexeme = yield from self._cursor.take(_LEXEME)
            mark, word, at_top = lexeme["mark"], (lexeme["word"] or "").strip(), len(closers) == 1
            if mark == ",":
                # The comma is held back, since JSON allows none before a closing bracket.
                comma, kinds = ", ", set()
                continue
            if mark in (")", "]", "}"):
                self._write(closers.pop())
                if not closers:
                    return
            elif mark in (":", "="):
                self._write(": ")
            elif mark:
                brackets = "{}" if mark == "{" or not closers else "[]"
                closers.append(brackets[1])
                self._write(comma + brackets[0])
            elif lexeme["next"] in (":", "="):
                kinds = self._kinds(word)
                self._write(f'{comma}"{_escaped(word)}"')
            elif word:
                self._write(comma + _typed(word, kinds | {"null"} if at_top else set()))
            else:
                self._write(comma)
                is_string = not (at_top and kinds) or "string" in kinds
                yield from self._value(partial(self._quoted, lexeme["quote"]), kinds, is_string)
            comma = ""

    def _kinds(self, key: str) -> set[str]:
        properties = self._schema.get("properties")
        return allowed_kinds(properties.get(key) if isinstance(properties, dict) else None, self._schema)

    def _value(
        self, read: Callable[[Write], Reading[Any]], kinds: set[str], is_string: bool
    ) -> Reading[None]:
        """`read` writes the inside of a JSON string. That streams, but any other type has to be whole."""
        if is_string:
            self._write('"')
            yield from read(self._write)
            self._write('"')
        else:
            pieces: list[str] = []
            yield from read(pieces.append)
            self._write(_typed(json.loads(f'"{"".join(pieces)}"'), kinds))

    def _bare(self, ends: list[str], write: Write) -> Reading[str]:
        return self._cursor.until(ends, lambda text: write(_escaped(text)))

    def _quoted(self, quote: str, write: Write) -> Reading[None]:
        if quote == GEMMA_QUOTE:
            yield from self._bare([quote], write)
            return
        while not (piece := (yield from self._cursor.take(_STRING_PIECES[quote])))["end"]:
            write("'" if piece[0] == r"\'" else piece["escape"] or _escaped(piece[0]))


def _typed(text: str, kinds: set[str]) -> str:
    """The JSON or Python value that the text spells, unless the schema would rather have the text itself."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, OverflowError, RecursionError, MemoryError):
            value = parse(text.strip())
            if "string" not in kinds or kinds & _KINDS.get(type(value), set()) - {"string"}:
                return json.dumps(value, allow_nan=False)
    # An escape may have spelled half a character, which only another escape can carry.
    return json.dumps(text)


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
