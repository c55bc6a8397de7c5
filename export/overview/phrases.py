"""The verdict's sentences with the lanes' names picked out, so that each can take its lane's colour."""

import re
from typing import NamedTuple

from ...common.text import one_line

# `one_line` removes control characters, so no name can hold these.
_OPEN, _CLOSE = "\x02", "\x03"
_MARKED = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_UNBREAKABLE = re.compile(rf"{_MARKED.pattern}|(?P<ticks>`+).*?(?<!`)(?P=ticks)(?!`)|\([^)]*\)")
"""A marked name, a name in a Markdown code span, or an aside."""
# A comma between two numbers or names is part of a list.
_END_OF_CLAIM = re.compile(r"[:;.] |(?<!\d)(?<!\dk), |, (?!\d)| (?=within your limit)")


class Span(NamedTuple):
    text: str
    lane: int | None = None


Phrase = list[Span]


def marked(name: str) -> str:
    """The `quote` to give `summarize`."""
    return f"{_OPEN}{one_line(name, 1000)}{_CLOSE}"


def phrase(sentence: str, names: list[str]) -> Phrase:
    lanes = {one_line(name, 1000): lane for lane, name in enumerate(names)}
    pieces = enumerate(_MARKED.split(sentence))
    return [
        Span(text, lanes.get(text)) if index % 2 else Span(one_line(f"|{text}|", 1000)[1:].removesuffix("|"))
        for index, text in pieces
        if text
    ]


def plain(words: Phrase) -> str:
    return "".join(span.text for span in words)


def headline_and_rest(sentence: str) -> tuple[str, str]:
    """Splits a sentence where its claim ends and its grounds begin. The words stay as they are."""
    masked = _UNBREAKABLE.sub(lambda found: "0" * len(found[0]), sentence)
    # An opening such as "At 4k tokens," makes no claim.
    start = masked.find(", ") + 1 if masked.startswith(("With ", "From ", "At ")) else 0
    if not (found := _END_OF_CLAIM.search(masked, start)):
        return sentence.removesuffix("."), ""
    rest = sentence[found.end() :]
    return sentence[: found.start()], rest[:1].upper() + rest[1:]
