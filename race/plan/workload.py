"""How a race of many rounds or requests varies what it asks, and when it stops."""

import random
import re
from functools import cache
from itertools import accumulate
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

from ...common.errors import InputError
from .case import Expect

CacheMode = Literal["none", "prefix", "all"]

MAX_GENERATED_TOKENS = 2_000_000
AFTER_FILLER = "Write a long story that uses some of the words above. Do not stop early."

_LENGTH = re.compile(r"(\d{1,7})(k?)(?::(\d{1,7})(k?))?")
# Each is one token, with the space before it, in the common tokenizers.
_WORDS = (
    "air bank bird boat book bread bridge child city cloud coast day door dream earth field fire fish "
    "floor food forest friend game garden glass gold hand heart hill home horse house island king lake "
    "land letter light map market moon morning music night paper park rain river road room salt sea ship "
    "sky snow song star stone storm street sun table town train tree wall water wind window winter wood "
    "world year "
)


class Workload(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How requests vary, and the limits on a run. The fields are race-file keys."""

    warmup: Annotated[int, Meta(ge=0, le=1000)] = 0
    """Rounds that come first and are recorded, but are left out of the results."""
    prompt_per_round: bool = False
    """Each round takes the next of the race's prompts."""
    input_tokens: str | None = None
    """A `Length`. The prompt is padded with generated words to about this many tokens."""
    output_tokens: str | None = None
    """A `Length`, from which each round draws its token cap."""
    cache: CacheMode | None = None
    """How much of a request a provider's cache may hold. Read it through `cache_mode`."""
    allow_cache: bool = False
    """The same as a `cache` of "all"."""
    every_turn: bool = False
    """A recorded conversation is raced at each point where the assistant spoke, and not only the last."""
    expect: Expect | None = None
    """For the cases that have none of their own."""
    budget: Annotated[float, Meta(gt=0)] | None = None
    """US dollars."""
    require: tuple[str, ...] = ()

    @property
    def cache_mode(self) -> CacheMode:
        return self.cache or ("all" if self.allow_cache else "none")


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


@cache
def _word_pool(count: int) -> tuple[str, list[int]]:
    """Random words and their offsets. Each request takes a slice, since drawing its own would be slow."""
    words = [f" {word}" for word in random.Random(0).choices(_WORDS.split(), k=count)]
    return "".join(words), list(accumulate(map(len, words), initial=0))


def padding(workload: Workload, prompt: str, seed: int, number: int, marked: bool) -> Padding:
    """Drawn from the seed and the round's number, so it is the same for every lane and worker."""
    rng = random.Random(f"{seed}/{number}")
    filler = ""
    if workload.input_tokens:
        length = Length.parse(workload.input_tokens)
        text, offsets = _word_pool(length.longest + 1000)
        start = 0 if workload.cache_mode == "all" else rng.randrange(1000)
        words = max(length.draw(rng) - len(prompt.split()), 1)
        filler = text[offsets[start] + 1 : offsets[start + words]] + "\n\n"
    return Padding(filler, f"[ref {rng.getrandbits(32):08x}]\n" if marked else "")
