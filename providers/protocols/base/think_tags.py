"""Separates reasoning that a model writes into its answer between tags, or before a closing tag."""

import re
from collections.abc import Iterator
from typing import Literal

THINK, END_THINK = "<think>", "</think>"

_NAMES = ("think", "thinking", "thought", "reasoning", "mm:think", "seed:think", "longcat_think")
CLOSERS = {f"<{name}>": f"</{name}>" for name in _NAMES} | {
    "[THINK]": "[/THINK]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|channel>thought": "<channel|>",  # Gemma
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",  # gpt-oss
    "<|START_THINKING|>": "<|END_THINKING|>",  # Cohere
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|inner_prefix|>": "<|inner_suffix|>",  # Apertus
}
# Templates put the openers of these in the prompt. An answer could well use the others for markup of its own.
LONE_CLOSERS = (END_THINK, "</mm:think>", "</seed:think>")
_LONE_CLOSER = re.compile(f"({'|'.join(LONE_CLOSERS)})")
_ITS_OPENER = re.compile("|".join(closer.replace("/", "") for closer in LONE_CLOSERS))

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
        self._is_answer |= bool(_ITS_OPENER.search(text)) or text.lstrip().startswith(("{", '["', "[{"))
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
        self.held = self._closer = ""
        self._showed_bracket = False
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
            # A bracket is not held, since it usually opens JSON, whose first token would then seem late.
            start = "[" + text if self._showed_bracket else text.lstrip()
            if opener := next((each for each in CLOSERS if start.startswith(each)), None):
                self._stage, self._closer, text = "thinking", CLOSERS[opener], start.removeprefix(opener)
                if self._showed_bracket:
                    yield "text_was_reasoning", ""
            elif start == "[":
                self._showed_bracket = True
            elif start and any(each.startswith(start) for each in CLOSERS):
                self.held = text
                return
            elif start:
                self._stage = "untagged"
                self._untagged.add("[" if self._showed_bracket else "")
        if self._stage == "untagged" and reasoned:
            self._stage = "answering"
        if self._stage == "untagged":
            before, closed, text = self._split_untagged(text)
            yield "text", before
            if closed:
                self._stage = "closed"
                yield "text_was_reasoning", ""
        elif self._stage == "thinking":
            thought, closed, text = text.partition(self._closer)
            if closed:
                self._stage = "closed"
            yield "reasoning", thought if closed else self._hold_partial_tag(thought, (self._closer,))
        # The blank lines after the tag belong to the template, and are not the answer's first token.
        if self._stage == "closed" and (text := text.lstrip("\r\n")):
            self._stage = "answering"
        yield "text", text

    def flush(self) -> tuple[Part, str]:
        held, self.held = self.held, ""
        return "reasoning" if self._stage == "thinking" else "text", held

    def _split_untagged(self, text: str) -> tuple[str, bool, str]:
        """Partitions at the first closing tag that is not just mentioned."""
        pieces = _LONE_CLOSER.split(text)  # The tags are at the odd places.
        for tag in range(1, len(pieces), 2):
            self._untagged.add(pieces[tag - 1])
            if self._untagged.closed_by_tag():
                return "".join(pieces[:tag]), True, "".join(pieces[tag + 1 :])
        last = self._hold_partial_tag(pieces.pop(), LONE_CLOSERS)
        self._untagged.add(last)
        return "".join([*pieces, last]), False, ""

    def _hold_partial_tag(self, text: str, tags: tuple[str, ...]) -> str:
        first = tags[0][0]
        start = text.find(first, max(len(text) - max(map(len, tags)), 0))
        while start >= 0 and not any(tag.startswith(text[start:]) for tag in tags):
            start = text.find(first, start + 1)
        if start >= 0:
            text, self.held = text[:start], text[start:]
        return text
