"""Generated prose of a given length in tokens, to pad a prompt with."""

import random
import re
from functools import cache
from itertools import accumulate
from typing import NamedTuple

# Every word and mark here is one token in the common tokenizers, so counting them counts tokens.
_SENTENCES = (
    "At {time} the {person} {went} to the {place} and {found} a {quality} {thing} by the {spot}.",
    "The {person} had a {thing} in the {place}, but no one knew why it was so {quality}.",
    "When the {weather} came, a {person} {went} to the {place} to ask if the {thing} was for sale.",
    "It was not far to the {place}, so we {went} there at {time} and sat down by the {spot}.",
    "She told the {person} that he had {found} the {thing} near the {spot} a day or two ago.",
    "If you go to the {place} at {time} you can see the {person} at work on a {quality} {thing}.",
    "They {found} my {quality} {thing} in the {weather} and took it back to the {person} at the {place}.",
    "No one in the {place} had seen the {person} since {time}, and the {thing} was gone too.",
    "He said that he would wait by the {spot} for the {weather} to end and then go to the {place}.",
    "I {went} as far as the {spot} with the {person}, who had a lot to say of the {weather}.",
)
_WORDS = {
    "time": "dawn noon night six ten last first midnight",
    "person": "boy girl man woman king queen cook nurse judge guard doctor teacher captain pilot",
    "went": "went ran came walked drove moved returned",
    "place": "town city farm inn shop mill port park camp market school church station island",
    "found": "found left saw put lost kept dropped",
    "quality": "red small big new dark long thin plain heavy cheap broken strange",
    "thing": "map key box bag hat cup book coat ring bell boat lamp letter clock",
    "spot": "door gate wall road tree lake river fire well bridge window",
    "weather": "rain snow wind storm fog heat cold",
}
_TOKEN = re.compile(r" \w+|[.,]")
_OPENINGS = 1000
_LONGEST_SENTENCE = 30


class _Pool(NamedTuple):
    text: str
    offsets: list[int]
    """Where each token starts in the text."""
    openings: list[int]
    """The tokens that begin the first sentences."""


@cache
def _pool(tokens: int) -> _Pool:
    """Each request takes a slice of this, since making its own would be slow."""
    rng, words = random.Random(0), {slot: choices.split() for slot, choices in _WORDS.items()}
    pieces: list[str] = []
    openings: list[int] = []
    while len(pieces) < tokens + _OPENINGS * _LONGEST_SENTENCE:
        openings.append(len(pieces))
        chosen = {slot: rng.choice(choices) for slot, choices in words.items()}
        pieces += _TOKEN.findall(" " + rng.choice(_SENTENCES).format_map(chosen))
    return _Pool("".join(pieces), list(accumulate(map(len, pieces), initial=0)), openings[:_OPENINGS])


def prose(tokens: int, longest: int, rng: random.Random | None) -> str:
    """`longest` is the most that the run will ask for. With no `rng`, the text always starts the same."""
    pool = _pool(longest)
    start = rng.choice(pool.openings) if rng else 0
    return pool.text[pool.offsets[start] + 1 : pool.offsets[start + max(tokens - 1, 1)]].rstrip(".,") + "."
