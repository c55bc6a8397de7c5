"""Separates reasoning that a model writes into its answer as `<think>…</think>`."""

from collections.abc import Iterator
from typing import Literal

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkTags:
    """A streaming splitter. Only a tag that opens the reply counts, so an answer may mention such tags."""

    def __init__(self) -> None:
        self.stage: Literal["opening", "thinking", "closed", "answering"] = "opening"
        self._held = ""

    def split(self, text: str) -> Iterator[tuple[bool, str]]:
        """Yields (is_reasoning, text) pairs. Only what could be the start of a tag is buffered."""
        text, self._held = self._held + text, ""
        if self.stage == "opening":
            start = text.lstrip()
            if start.startswith(_OPEN):
                self.stage, text = "thinking", start.removeprefix(_OPEN)
            elif start and _OPEN.startswith(start):
                self._held = text
                return
            elif start:
                self.stage = "answering"
        if self.stage == "thinking":
            thought, closed, text = text.partition(_CLOSE)
            if closed:
                self.stage = "closed"
            elif (tag := thought.rfind("<")) >= 0 and _CLOSE.startswith(thought[tag:]):
                thought, self._held = thought[:tag], thought[tag:]
            yield True, thought
        # The blank lines after the tag belong to the template, and are not the answer's first token.
        if self.stage == "closed" and (text := text.lstrip("\r\n")):
            self.stage = "answering"
        yield False, text

    def flush(self) -> tuple[bool, str]:
        held, self._held = self._held, ""
        return self.stage == "thinking", held
