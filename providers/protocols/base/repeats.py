"""Finds what is new in a closing event, which gives the whole of a text that may have been streamed."""

from collections.abc import Hashable
from io import StringIO
from typing import Any

from .json_fields import as_text


class StreamedText:
    """All of one kind of text in a reply. It goes by position, since gateways renumber a reply's parts."""

    def __init__(self) -> None:
        self._text = StringIO(newline="")
        self._size = 0
        self._covered: dict[Hashable, int | None] = {}
        """How much of the text each series of closing events has given. None once it has disagreed."""

    def add(self, delta: Any) -> str:
        """Records a delta and returns it. A delta is always new, even if the model repeats itself."""
        text = delta if type(delta) is str else as_text(delta)
        self._size += self._text.write(text if self._size else text.lstrip())
        return text

    def rest_of(self, part: Any, series: Hashable) -> str:
        """What was not streamed of a whole part. The events of one series give the parts in turn."""
        if (start := self._covered.get(series, 0)) is None:
            return ""
        whole = as_text(part) if start else as_text(part).lstrip()
        self._text.seek(start)
        streamed = self._text.read(len(whole))
        self._text.seek(self._size)
        agrees = whole.startswith(streamed)
        self._covered[series] = start + len(whole) if agrees else None
        return self.add(whole.removeprefix(streamed)) if agrees else ""
