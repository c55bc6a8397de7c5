"""`Finding`: a sentence in parts. Each output names, colours and escapes the parts as it draws them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ....common.text import sentence_case


@dataclass(frozen=True)
class Name:
    lane: int


@dataclass(frozen=True)
class Quoted:
    """Text that is not ours, such as a server's message, which could act in some formats."""

    text: str


Piece = str | Name | Quoted
Words = Piece | tuple["Words", ...]
Kind = Literal["verdict", "doubt", "detail", "breach", "failure", "caveat", "note"]
"""A doubt weakens the verdict, and a detail ends it. A breach fails a comparison's gate, and a failure says
why a lane's requests failed. A caveat bears on the verdict, and a note only on some figure."""
VERDICT_KINDS = ("verdict", "doubt", "detail")


class Finding(NamedTuple):
    kind: Kind
    claim: Words
    """What can stand alone as a headline. It has no closing punctuation."""
    link: str = "."
    """What ends the claim, or joins it to its grounds."""
    grounds: Words = ""
    """The rest of the sentence, with its full stop."""
    advice: Words = ""
    """Any further sentences, on what to do about it."""

    @property
    def fact(self) -> Words:
        return self.claim, self.link, self.grounds

    @property
    def sentence(self) -> Words:
        return (self.fact, " ", self.advice) if self.advice else self.fact

    def adding(self, sentences: Sequence[Words]) -> "Finding":
        """With more sentences after its grounds."""
        link = self.link if self.grounds or not sentences else f"{self.link} "
        return self._replace(link=link, grounds=spaced([self.grounds, *sentences]))

    @property
    def under_headline(self) -> Words:
        """The grounds and the advice, to stand apart from the claim."""
        first, *rest = [*pieces(spaced([self.grounds, self.advice]))] or [""]
        return sentence_case(first) if isinstance(first, str) else first, *rest


def pieces(words: Words) -> Iterator[Piece]:
    if not isinstance(words, Piece):
        for each in words:
            yield from pieces(each)
    elif words:
        yield words


def written(words: Words, names: Sequence[str], quote: Callable[[str], str] = str) -> str:
    """The words as one text. `quote` wraps the names, and any other text that is not ours."""
    return "".join(
        each if isinstance(each, str) else quote(names[each.lane] if isinstance(each, Name) else each.text)
        for each in pieces(words)
    )


def spaced(items: Iterable[Words], between: str = " ") -> Words:
    return tuple(part for item in items if item for part in (between, item))[1:]


def series(items: Sequence[Words], most: int = 3) -> Words:
    """Such as "a, b and c", as `listed` is for plain text."""
    *first, last = items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} more"]
    return spaced([spaced(first, ", "), last], " and ")
