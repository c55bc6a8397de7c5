"""How a race of many rounds or requests varies what it asks, and when it stops."""

import random
import re
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

from ...common.errors import InputError
from .case import Expect
from .prose import prose

CacheMode = Literal["none", "prefix", "all"]

MAX_GENERATED_TOKENS = 2_000_000

_LENGTH = re.compile(r"(\d{1,7})(k?)(?::(\d{1,7})(k?))?")
_MAX_LENGTHS = 20
_MARKER_TOKENS = 11


class Workload(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How requests vary, and the limits on a run. The fields are race-file keys."""

    warmup: Annotated[int, Meta(ge=0, le=1000)] = 0
    """Rounds that come first and are recorded, but are left out of the results."""
    input_tokens: str | None = None
    """A `Length`. The prompt is padded with generated words to about this many tokens."""
    lengths: tuple[Annotated[int, Meta(ge=1)], ...] = ()
    """Prompt lengths to sweep, in tokens. Each gets all of the rounds, or all of a load test's steps."""
    output_tokens: str | None = None
    """A `Length`, from which each round draws its token cap."""
    cache: CacheMode | None = None
    """How much of a request a provider's cache may hold. None leaves it to the kind of cases."""
    every_turn: bool = False
    """A recorded conversation is raced at each point where the assistant spoke, and not only the last."""
    tasks: bool = False
    """Each user's turn of a recorded conversation that led to calls is raced as a task."""
    speak: bool = False
    """Typed turns are spoken, once, and every lane hears the same samples."""
    max_steps: Annotated[int, Meta(ge=1, le=100)] = 10
    """The most requests that one task may take."""
    expect: Expect | None = None
    """For the cases that have none of their own."""
    may_call: tuple[str, ...] = ()
    """Tools that may be called beside those that a case expects."""
    budget: Annotated[float, Meta(gt=0)] | None = None
    """US dollars."""
    require: tuple[str, ...] = ()

    @property
    def cache_mode(self) -> CacheMode:
        return self.cache or "none"


class Length(NamedTuple):
    mean: int
    spread: int

    @classmethod
    def parse(cls, text: str) -> "Length":
        parts = _LENGTH.fullmatch(text.lower().replace(",", "").replace(" ", ""))
        if parts:
            length = cls(*(int(parts[n] or 0) * (1000 if parts[n + 1] else 1) for n in (1, 3)))
            if length.mean > 0 and length.longest <= MAX_GENERATED_TOKENS:
                return length
        raise InputError(
            f"{text!r} is not a length. Give tokens, as in 100, 1k, 10k or 100k, or a mean and a standard "
            f"deviation, as in 1000:200, up to {MAX_GENERATED_TOKENS:,}."
            + (" To race several lengths, use --lengths." if "," in text else "")
        )

    @property
    def longest(self) -> int:
        return self.mean + 3 * self.spread

    def draw(self, rng: random.Random) -> int:
        return min(max(round(rng.gauss(self.mean, self.spread)), 1), self.longest)


class Padding(NamedTuple):
    """What is put before a question, the same for every lane."""

    filler: str
    marker: str
    """A unique line, which keeps a cache from matching anything after it."""


def parse_lengths(given: Sequence[object]) -> tuple[int, ...]:
    """The lengths of a sweep, shortest first. Each item may hold several, with commas between."""
    parts = [part for each in given for part in str(each).split(",") if part.strip()]
    if any(len(part) == 3 and part.startswith("0") for part in parts):
        raise InputError("A comma separates lengths, so write 1000 or 1k, as in 1k,4k,16k.")
    lengths = sorted(set(map(Length.parse, parts)))
    if len(lengths) > _MAX_LENGTHS or any(length.spread for length in lengths):
        raise InputError(f"Give up to {_MAX_LENGTHS} lengths, each with no spread, as in 1k,4k,16k.")
    return tuple(length.mean for length in lengths)


def length_label(tokens: int) -> str:
    return f"{tokens:,}" if tokens % 1000 else f"{tokens // 1000}k"


def padding(
    workload: Workload, prompt: str, seed: int, number: int, marked: bool, swept: int | None = None
) -> Padding:
    """Drawn from the seed and the round's number, so it is the same for every lane and worker."""
    rng = random.Random(f"{seed}/{number}")
    filler = ""
    if swept or workload.input_tokens:
        length = Length(swept, 0) if swept else Length.parse(workload.input_tokens or "")
        # With a sweep, one length's prompt must not begin with another's, or a cache would hold part of it.
        opening = rng if workload.cache_mode != "all" else random.Random(swept) if swept else None
        tokens = length.draw(rng) - len(prompt.split()) - (_MARKER_TOKENS if marked else 0)
        filler = prose(tokens, max(workload.lengths, default=length.longest), opening) + "\n\n"
    return Padding(filler, f"[ref {rng.getrandbits(32):08x}]\n" if marked else "")
