"""Separates reasoning that a model writes into its answer as `<think>…</think>`, or as `…</think>`."""

import re
from collections.abc import Iterator
from typing import Literal

THINK, END_THINK = "<think>", "</think>"

Part = Literal["text", "reasoning", "text_was_reasoning"]

_CODE_MARK = re.compile(r"`+|~{3,}|\n")
_OPENING_QUOTE = re.compile(r"""[\s(]["'“‘]\Z""")
_FENCE_LENGTH = 3


class UntaggedText:
    """Text that no tag opened. It is reasoning if a closing tag follows, but an answer may mention one."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._is_answer = False

    def add(self, text: str) -> None:
        self._pieces.append(text)

    def closed_by_tag(self) -> bool:
        """Whether a closing tag that comes now ends reasoning."""
        text = "".join(self._pieces)
        self._is_answer |= THINK in text or text.lstrip().startswith(("{", '["', "[{"))
        mark = _open_code_mark(text)
        # Only the open mark matters to a later tag, so no text is scanned twice.
        self._pieces = [mark, END_THINK]
        return not (self._is_answer or mark or _OPENING_QUOTE.search(f" {text}"[-2:]))


def _open_code_mark(text: str) -> str:
    """The backticks or fence of the Markdown code that the text ends inside, if any."""
    opened = ""
    for mark in _CODE_MARK.findall(text):
        if not opened:
            opened = mark.strip()
        elif mark.startswith(opened) if len(opened) >= _FENCE_LENGTH else mark in (opened, "\n"):
            opened = ""
    return opened


class ThinkTags:
    """A streaming splitter. An opening tag counts only at the start, so an answer may mention such tags."""

    def __init__(self) -> None:
        self._stage: Literal["opening", "untagged", "thinking", "closed", "answering"] = "opening"
        self.held = ""
        self._untagged = UntaggedText()

    def passes(self, text: str) -> bool:
        """Takes text that needs no splitting, as most does. If False, give it to `split`."""
        if self._stage == "untagged" and not self.held and "<" not in text:
            self._untagged.add(text)
            return True
        return self._stage == "answering"

    def split(self, text: str, reasoned: bool) -> Iterator[tuple[Part, str]]:
        """Only what could be the start of a tag is buffered. `reasoned`: reasoning has come another way."""
        text, self.held = self.held + text, ""
        if self._stage == "opening":
            start = text.lstrip()
            if start.startswith(THINK):
                self._stage, text = "thinking", start.removeprefix(THINK)
            elif start and THINK.startswith(start):
                self.held = text
                return
            elif start:
                self._stage = "untagged"
        if self._stage == "untagged" and reasoned:
            self._stage = "answering"
        if self._stage == "untagged":
            before, closed, text = self._split_untagged(text)
            yield "text", before
            if closed:
                self._stage = "closed"
                yield "text_was_reasoning", ""
        elif self._stage == "thinking":
            thought, closed, text = text.partition(END_THINK)
            if closed:
                self._stage = "closed"
            yield "reasoning", thought if closed else self._hold_partial_tag(thought)
        # The blank lines after the tag belong to the template, and are not the answer's first token.
        if self._stage == "closed" and (text := text.lstrip("\r\n")):
            self._stage = "answering"
        yield "text", text

    def flush(self) -> tuple[Part, str]:
        held, self.held = self.held, ""
        return "reasoning" if self._stage == "thinking" else "text", held

    def _split_untagged(self, text: str) -> tuple[str, bool, str]:
        """Partitions at the first closing tag that is not just mentioned."""
        *before_tags, last = text.split(END_THINK)
        for count, piece in enumerate(before_tags, 1):
            self._untagged.add(piece)
            if self._untagged.closed_by_tag():
                return END_THINK.join(before_tags[:count]), True, END_THINK.join([*before_tags[count:], last])
        last = self._hold_partial_tag(last)
        self._untagged.add(last)
        return END_THINK.join([*before_tags, last]), False, ""

    def _hold_partial_tag(self, text: str) -> str:
        if (tag := text.rfind("<")) >= 0 and END_THINK.startswith(text[tag:]):
            text, self.held = text[:tag], text[tag:]
        return text
