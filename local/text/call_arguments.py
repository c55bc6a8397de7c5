"""Turns a tool call's arguments into JSON as they stream, from whichever syntax the model writes them in."""

import ast
import json
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import Any

from .call_syntax import GEMMA_QUOTE

Fragments = Iterator[str | None]
"""Pieces of JSON, with a None wherever the reader has to wait for more text."""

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


def split_at(text: str, markers: list[str]) -> tuple[str, str | None, str]:
    """Partition at the first marker. If there is none, the last part is a possible start of one."""
    if found := [(text.index(marker), marker) for marker in markers if marker in text]:
        at, marker = min(found)
        return text[:at], marker, text[at + len(marker) :]
    earliest = max(len(text) - max(map(len, markers), default=0), 0)
    for at in range(earliest, len(text)):
        if any(marker.startswith(text[at:]) for marker in markers):
            return text[:at], None, text[at:]
    return text, None, ""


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
    """Reads the arguments of one call with `reader`, which is one of the `from_` methods."""

    def __init__(self, reader: "Callable[[Arguments], Fragments]", schema: dict[str, Any] | None) -> None:
        self.done = False
        self._schema = schema or {}
        self._text = ""
        self._fragments = reader(self)

    def read(self, text: str) -> tuple[str, str]:
        """Return more of the JSON, and the text that is not used yet, which the next read must start with."""
        self._text, fragments = text, []
        for fragment in self._fragments:
            if fragment is None:
                break
            fragments.append(fragment)
        else:
            self.done = True
        return "".join(fragments), self._text

    def from_json(self) -> Fragments:
        depth, in_string = 0, False
        while True:
            piece = (yield from self._take(_JSON_PIECE))[0]
            in_string ^= piece == '"'
            depth += 0 if in_string else {"{": 1, "}": -1}.get(piece, 0)
            yield piece
            if not depth:
                return

    def from_tags(self) -> Fragments:
        """Each value is bare text between tags, so only the schema tells the string "7" from the number."""
        comma = ""
        yield "{"
        while (tag := (yield from self._take(_KEY_TAG)))["end"] is None:
            key = tag[1] or tag[2] or ""
            yield f"{comma}{_dumps(key)}: "
            ends = ["</arg_value>"] if tag[1] is None else ["\n</parameter>", "</parameter>"]
            kinds, comma = self._kinds(key), ", "
            yield from _as_value(self._until(ends), kinds, is_string=kinds == {"string"})
        yield "}"

    def from_literals(self) -> Fragments:
        """Python's `(city='Oslo', days=[1, 2])` or Gemma's `{city:<|"|>Oslo<|"|>,days:[1,2]}`."""
        closers: list[str] = []
        kinds: set[str] = set()
        comma = ""
        while True:
            lexeme = yield from self._take(_LEXEME)
            mark, word, at_top = lexeme["mark"], (lexeme["word"] or "").strip(), len(closers) == 1
            if mark == ",":
                # The comma is held back, since JSON allows none before a closing bracket.
                comma, kinds = ", ", set()
                continue
            if mark in (")", "]", "}"):
                yield closers.pop()
                if not closers:
                    return
            elif mark in (":", "="):
                yield ": "
            elif mark:
                brackets = "{}" if mark == "{" or not closers else "[]"
                closers.append(brackets[1])
                yield comma + brackets[0]
            elif lexeme["next"] in (":", "="):
                kinds = self._kinds(word)
                yield comma + _dumps(word)
            elif word:
                yield comma + _typed(word, kinds | {"null"} if at_top else set())
            else:
                yield comma
                is_string = not (at_top and kinds) or "string" in kinds
                yield from _as_value(self._quoted(lexeme["quote"]), kinds, is_string)
            comma = ""

    def _kinds(self, key: str) -> set[str]:
        properties = self._schema.get("properties")
        return allowed_kinds(properties.get(key) if isinstance(properties, dict) else None, self._schema)

    def _take(self, pattern: re.Pattern[str]) -> Generator[None, None, re.Match[str]]:
        while not (found := pattern.match(self._text)):
            yield None
        self._text = self._text[found.end() :]
        return found

    def _until(self, ends: list[str]) -> Fragments:
        """The inside of a JSON string that holds the text before the first of `ends`."""
        while True:
            before, end, self._text = split_at(self._text, ends)
            yield _dumps(before)[1:-1]
            if end:
                return
            yield None

    def _quoted(self, quote: str) -> Fragments:
        if quote == GEMMA_QUOTE:
            yield from self._until([quote])
            return
        while not (piece := (yield from self._take(_STRING_PIECES[quote])))["end"]:
            yield "'" if piece[0] == r"\'" else piece["escape"] or _dumps(piece[0])[1:-1]


def _as_value(inside: Fragments, kinds: set[str], is_string: bool) -> Fragments:
    """A string streams. Anything else has to be whole before its type is known."""
    if is_string:
        yield '"'
        yield from inside
        yield '"'
        return
    escaped = ""
    for fragment in inside:
        if fragment is None:
            yield None
        else:
            escaped += fragment
    yield _typed(json.loads(f'"{escaped}"'), kinds)


def _typed(text: str, kinds: set[str]) -> str:
    """The JSON or Python value that the text spells, unless the schema would rather have the text itself."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(text.strip())
            if "string" not in kinds or kinds & _KINDS.get(type(value), set()) - {"string"}:
                return json.dumps(value, allow_nan=False)
    # An escape may have spelled half a character, which only another escape can carry.
    return json.dumps(text)


def _dumps(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
