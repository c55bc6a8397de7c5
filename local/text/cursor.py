"""Reads text that is still arriving. Its readers are generators, which yield whenever they need more."""

import re
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

_Result = TypeVar("_Result")
Reading = Generator[None, None, _Result]
Write = Callable[[str], None]


class Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        """What has arrived and is not yet read."""
        self.ended = False

    def rest(self) -> str:
        text, self.text = self.text, ""
        return text

    def take(self, pattern: re.Pattern[str]) -> Reading[re.Match[str]]:
        while not (found := pattern.match(self.text)):
            yield
        self.text = self.text[found.end() :]
        return found

    def opener(self, openers: Sequence[str]) -> Reading[str]:
        """The one that the text starts with after any white space, if any. It is left unread."""
        while True:
            start = self.text.lstrip()
            found = next(filter(start.startswith, openers), "")
            if found or self.ended or not any(each.startswith(start) for each in openers):
                return found
            yield

    def until(self, markers: Sequence[str], write: Write) -> Reading[str]:
        """Write the text as it comes, up to the first marker, and return that."""
        while True:
            before, marker, self.text = self.partition(markers)
            write(before)
            if marker:
                return marker
            yield

    def partition(self, markers: Sequence[str]) -> tuple[str, str, str]:
        """Split at the first marker. Until that is certain, the last part is the text that may hold it."""
        text = self.text
        found = [(text.index(marker), marker) for marker in markers if marker in text]
        at, marker = min(found, default=(len(text), ""))
        if not self.ended:
            for start in range(max(len(text) - max(map(len, markers), default=0), 0), at):
                if any(each.startswith(text[start:]) for each in markers):
                    return text[:start], "", text[start:]
        return text[:at], marker, text[at + len(marker) :]
