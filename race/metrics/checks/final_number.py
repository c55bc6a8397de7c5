"""Finds the number that an answer gives: the one that it marks as its answer, or else its last."""

import math
import re
from collections.abc import Iterator

from .marks import ANSWER_IS, LEAD_IN, NEXT_QUESTION, last_marked
from .markup import BOX, without_markup
from .numbers import NUMBER, value_of, with_digits, with_signs

# GSM8K's solutions end with "#### 18" or "A: 18".
_MARK = re.compile(
    rf"(?=[a\#\n答{BOX}]) (?: {ANSWER_IS} | \#{{4}}(?!\#) | \na:(?=[^\n]{{1,30}}$) )", re.VERBOSE
)
_AFTER_MARK = re.compile(
    rf"""{LEAD_IN}
    (?: (?:about|approximately|around|roughly|exactly|therefore|thus|actually | [a-z]\w{{0,11}}\ ?[=≈:])
        {LEAD_IN} )?
    (?: (?![-$]?[\d.,/%]++\ ?[=≈]) [-+*/×x÷^()$.,%\d\ ]{{1,80}}+ [=≈] \ ? ){{0,9}}      # 3 + 4 = 7
    (?P<rest> [^\n]{{1,80}} )""",
    re.VERBOSE,
)
# "#### 2. Add them up" is a heading, and "Answer: 1. First, …" begins a list.
_HEADING = re.compile(r" *+[.):]? *+[a-z]")
_LIST = re.compile(r"1[.)] [a-z].{0,999}?\n2[.)] ", re.DOTALL)
_FORMULA_GOES_ON = re.compile(r" ?[+×*÷] ?[\w(]|-\d|[xyn]\b|, ?-?\d+[)\]]")
_HEDGE = re.compile(r"%?,? or (?:maybe |perhaps )?")
_ASIDE = re.compile(r"\n\W{0,6}(?:explanation|reasoning|check|verification|note) ?[:\n]")
# "Answer: [42]" has none.
_FOOTNOTE = re.compile(
    r"""\n\[\^?\d{1,3}\]:?\ [^\n]* | \[\^\w+\] | 【[^【】†]*+†[^【】]*+】
      | \[ (?<=[^:=\n]{2}\[) (?<!\bis\ \[) \d{1,2} (?:[,-]\ ?\d{1,2}){0,9} \]""",
    re.VERBOSE,
)
_HAS_DIGIT = re.compile(r"[\d¼-¾⅐-⅞π]")


def final_number(answer: str) -> float | None:
    """It is NaN where the answer offers two, or boxes a formula."""
    text = without_markup(answer, BOX).casefold()
    text = _FOOTNOTE.sub("", text) if "[" in text or "【" in text else text
    marked = last_marked(text, _marked_numbers(text))
    return _last_number(text) if marked is None else marked


def _marked_numbers(text: str) -> Iterator[tuple[int, float]]:
    for mark in _MARK.finditer(text):
        after = _AFTER_MARK.match(text, mark.end())
        rest = with_digits(after["rest"]).lstrip() if after else ""
        if not (after and (found := NUMBER.match(rest))):
            continue
        if _FORMULA_GOES_ON.match(rest, found.end()):
            if mark[0] == BOX:
                yield mark.start(), math.nan
        elif mark[0] == "####":
            is_heading = _HEADING.match(rest, found.end())
            if not is_heading or NEXT_QUESTION.search(text, mark.end(), after.end() + 20):
                yield mark.start(), value_of(found)
                return
        elif not _LIST.match(text, after.start("rest")):
            yield mark.start(), _unless_hedged(found)


def _unless_hedged(found: re.Match[str]) -> float:
    """In "0.75, or 75%" one value is given twice, and in "5 or 6" none is."""
    value, hedge = value_of(found), _HEDGE.match(found.string, found.end())
    if not (hedge and (other := NUMBER.match(found.string, hedge.end()))):
        return value
    tolerance = 0.01 if value % 1 or value_of(other) % 1 else 0
    same = (math.isclose(value * scale, value_of(other), rel_tol=tolerance) for scale in (1, 100, 0.01))
    return value if any(same) else math.nan


def _last_number(text: str) -> float | None:
    """Digits come before words, or "42, for the two of them" would be 2."""
    mark = _MARK.search(text)
    aside = mark and _ASIDE.search(text, mark.end())
    lines = text.split("\n") + (text[mark.end() : aside.start()].split("\n") if mark and aside else [])
    for line in filter(_HAS_DIGIT.search, reversed(lines)):
        if found := list(NUMBER.finditer(with_signs(line))):
            return value_of(found[-1])
    return value_of(found[-1]) if (found := list(NUMBER.finditer(with_digits(text)))) else None
