"""Joins the UTF-16 halves of a character, which a server in JavaScript or Java may send in two chunks."""

import re
from collections.abc import Callable, Hashable

# An escaped backslash and a whole pair are matched only so that they are skipped.
_ESCAPES = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u([dD][89a-fA-F][0-9a-fA-F]{2})")
# A half cannot be encoded, so until it is joined it travels as one of the last private-use characters.
_SHIFT = 0x10F800 - 0xD800
_HALVES = {half + _SHIFT: half for half in range(0xD800, 0xE000)}


def replace_halves(json: str, stand_in: Callable[[int], str] | None) -> str:
    def replace(found: re.Match[str]) -> str:
        return found[0] if not found[1] else stand_in(int(found[1], 16)) if stand_in else "�"

    return _ESCAPES.sub(replace, json)


class Halves:
    def __init__(self) -> None:
        self._seen = False
        self._held: dict[Hashable, str] = {}

    def stand_in(self, half: int) -> str:
        self._seen = True
        return chr(half + _SHIFT)

    def join(self, part: Hashable, text: str) -> str:
        """Holds a first half back until that part's next text. One with no partner there becomes "�"."""
        if not (self._seen and text):
            return text
        text = self._held.pop(part, "") + text.translate(_HALVES)
        if "\ud800" <= text[-1] <= "\udbff":
            text, self._held[part] = text[:-1], text[-1]
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
