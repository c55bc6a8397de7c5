"""A fuzz target for the readers of answers. Coverage cannot see into a pattern, so each byte is a word."""

import math

from streamrace.race.metrics.checks.choice import final_choice
from streamrace.race.metrics.checks.final_number import final_number
from streamrace.race.metrics.checks.numbers import whole_number
from streamrace.race.metrics.checks.words import Reading

SIGNS = "0123456789ABCIabex.,:;-+*/^=≈×÷%$€_`'\"()[]{}#?!½²⁻√π٣５−选   \n"
PHRASES = (
    "\n\n|, |. |**|$$|000|10|12|99999999999999999999|e-|1e999|####|<sup>|</sup>|"
    r"\boxed{|\frac{|}{|\sqrt{|\text{|\times|\pi|\,|\(|\)|"
    "The answer is |Answer: |答案是|Q: |How many?|Wait, it's | is correct|option |Note:|"
    " or | and | not |maybe |about |minus |negative | point |a |no | percent|"
    "zero|one|two|twenty|-first| hundred| thousand| million| half| thirds| dozen"
)
WORDS = [*SIGNS, *PHRASES.split("|")]
OPTIONS = {"A": "two", "B": "12", "C": "**"}


def readings(text):
    return repr(final_number(text)), final_choice(text, OPTIONS)


def words(data):
    text = "".join(WORDS[byte % len(WORDS)] for byte in data)
    found = readings(text)
    for same in (
        f"{text}\n",
        f"\n{text}",
        f"{text}  ",
        text.replace("\n", "\r\n"),
        text.replace("\n", "  \n"),
    ):
        assert readings(same) == found, (text, same)
    assert Reading(text).equals(text), text
    assert not text.strip() or Reading(text).mentions(text), text
    # What is taken as an expected number must pass when it is given as the answer.
    if "\n" not in text and len(text) < 40 and math.isfinite(wanted := whole_number(text) or math.nan):
        assert final_number(f"The answer is {text}.") == wanted, text


TARGETS = {"answer/words": (words, bytes(range(len(WORDS)))[::9])}
