"""Reads a number or a JSON value out of an answer, and compares values."""

import re
import unicodedata
from collections import deque
from typing import Any

import msgspec

from ....common.files import nested_too_deep

_NUMBER = re.compile(
    r"""
    (?P<minus> (?<![\w)%]) [-−–] [$€£¥₹]? )?
    (?<![A-Za-z\d])                                                    # "A1" holds no number
    (?: (?P<comma> \d{1,3} (?:[.\ \xa0\u202f]\d{3})+ ,\d+              # 1.234,5
                 | \d{1,3} (?:\.\d{3}){2,}                             # 1.234.567
                 | (?<!\d,) \d+ ,\d\d? (?!,?\d) )                      # 3,50
      | (?P<point> \d{1,3} (?:,\d\d)* (?:[,'’_\ \xa0\u2009\u202f]\d{3})+ (?:\.\d+)?
                 | \d+ (?:\.\d+)? (?:[eE][-+]?\d+)?
                 | (?<![\w.]) \.\d+ )
    ) (?!\d)
    """,
    re.VERBOSE,
)
_FENCE = re.compile(r"```[A-Za-z\d]*(.*)```", re.DOTALL)
# Some models and word processors set these where a keyboard has the plain ones.
_AS_TYPED = str.maketrans("\xa0\u2009\u202f‘’“”\u2010\u2011", "   ''\"\"--")


def folded(text: str) -> str:
    """Text in the form that is compared: no letter case, and one spelling of each accent and mark."""
    return unicodedata.normalize("NFC", text.casefold()).translate(_AS_TYPED)


def bare(text: str) -> str:
    return folded(text).strip().removesuffix(".").removesuffix("。").rstrip()


def last_number(text: str) -> float | None:
    found = deque(_NUMBER.finditer(text.replace("{,}", ",")), maxlen=1)
    if not found:
        return None
    minus, comma, point = found[0].group("minus", "comma", "point")
    digits = comma.replace(".", "").replace(",", ".") if comma else point
    return float(re.sub(r"[^\d.eE+-]", "", digits)) * (-1 if minus else 1)


def json_in(answer: str, fence_allowed: bool) -> Any:
    """Raises ValueError if the answer is not JSON."""
    fenced = _FENCE.fullmatch(answer.strip()) if fence_allowed else None
    text = fenced[1] if fenced else answer
    if nested_too_deep(text):
        raise ValueError("nested too deep")
    return msgspec.json.decode(text.strip())


def includes(actual: Any, wanted: Any) -> bool:
    """An object may have more keys than are wanted, and a list more items between the wanted ones."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(
            key in actual and includes(actual[key], value) for key, value in wanted.items()
        )
    if isinstance(wanted, list):
        if not isinstance(actual, list):
            return False
        rest = iter(actual)
        return all(any(includes(item, each) for item in rest) for each in wanted) if wanted else not actual
    return actual == wanted and isinstance(actual, bool) == isinstance(wanted, bool)
