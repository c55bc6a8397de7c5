"""Reads numbers in the ways that they are written. Text comes without markup, and in lower case."""

import math
import re
import unicodedata

from .markup import without_markup

_SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_SCALE = "|".join(_SCALES)
_DIGITS = r"""
    (?> \d{1,3} (?:[.\ ]\d{3}){1,9} ,\d+                               # 1.234,5
      | \d{1,3} (?:\.\d{3}){2,9} (?!\.?\d)                             # 1.234.567
      | (?<!\d,) (?<![(\[{]) \d++ ,\d\d? (?!,?\d)                      # 3,50
      | \d{1,3} (?:,\d\d){0,9} (?:[,'_\ ]\d{3}(?![\d/])){1,9} (?:\.\d+)?
      | \d++ (?:\.\d+)? (?:e[-+]?\d+(?![a-z]))?
      | (?<![\w.]) \.\d+ )
"""
_POWER = r"\^[({]?-?\d{1,3}[)}]?|⁻?[⁰¹²³⁴-⁹]+"
_TERM = rf"(?: {_DIGITS} (?:{_POWER})? (?:\ ?√\d+)? (?:\ ?π)? | √\d+ | π )"
_NUMBER = rf"""
    (?= [-$€£¥₹.\d√π] )
    (?P<minus> (?<![a-z\d)%]) - )? (?P<currency> [$€£¥₹] )? (?P<late_minus> (?<=[$€£¥₹]) - )?
    (?<![a-z\d_^]) (?<!\d\.) (?<![a-z)]/) (?<![a-z]\*\*)            # not A1, m^2, x/2 or m**2
    (?<![_^][-({{]) (?<!\^[({{]-)                                      # nor x_{{1}} or s^{{-1}}
    (?: (?P<whole> \d{{1,9}} ) \ (?:and\ )? (?= \d{{1,2}}/\d{{1,2}} (?!\d) ) )?
    (?P<top> {_TERM} ) (?: (?<!\d/\d)(?<!\d/\d\d) (?:/|\ /\ ) (?P<bottom> {_TERM} ) (?!/?\d) )?
    (?: \ ?[×x*]\ ?10 (?P<tens> {_POWER} ) )? (?: \ (?P<scale> {_SCALE} ) \b )?
"""
NUMBER = re.compile(_NUMBER, re.VERBOSE)
"""`value_of` takes its matches."""
_PARTS = re.compile(rf"([^^⁻⁰¹²³⁴-⁹√π]*)({_POWER})? ?(?:√(\d+))? ?(π)?")
_VERSION_GOES_ON = re.compile(r"\.\d")

_SMALL = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_WORD = rf"(?:{_SMALL}|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)"
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_PARTS_OF_ONE = {"half": 2, "quarter": 4} | {word: place for place, word in enumerate(_ORDINALS[2:], start=3)}
_IN_WORDS = re.compile(
    rf"""\b(?=[aefnostz])
    (?: (?P<cardinal> (?:{_WORD}|a(?=\ (?:{_SCALE}))) \b
                      (?: (?:(?<=[dn])\ and\ |\ point\ |[ -]) (?:{_WORD}|{_SCALE}) \b ){{0,30}}
                      (?: (?<=ty) - (?:{"|".join(_ORDINALS[:9])}) \b )? )
        (?: [ -] (?P<part> {"|".join(_PARTS_OF_ONE)} ) s? \b )? )""",
    re.VERBOSE,
)
# "No one knows" and "the correct one is B" count nothing.
_BEFORE_PRONOUN = re.compile(r"\b(?:no|which|this|that|each|any|(?:the|a|an) \w+|the)[ -]$")
_AFTER_PRONOUN = re.compile(r" (?:is|was|that|of|you|i|knows|can|has|will)\b|[.,:;!?]|$")
_SPELLINGS = [
    (re.compile(r"[¼-¾⅐-⅞]"), lambda sign: " " + unicodedata.normalize("NFKC", sign[0]).replace("⁄", "/")),
    (re.compile(r"(?:negative |minus (?<![\d%] minus ))(?=\$?\d)"), "-"),
    (re.compile(r" and a half(?<=\d and a half)"), ".5"),
    (re.compile(r"[ -](?<=\d.)(?:%|per ?cent\b)"), "%"),
    (re.compile(r"a dozen\b(?<!half a dozen)"), "12"),
]


def with_digits(text: str) -> str:
    """The text with its English number words as digits."""
    return with_signs(_IN_WORDS.sub(_digits_of, text))


def with_signs(text: str) -> str:
    """The text with "½", "negative" and "per cent" as a keyboard has them."""
    for pattern, spelling in _SPELLINGS:
        text = pattern.sub(spelling, text)
    return text


def _digits_of(found: re.Match[str]) -> str:
    from text_to_num import alpha2digit

    text, (start, end) = found.string, found.span()
    is_pronoun = found[0] == "one" and _BEFORE_PRONOUN.search(text, max(start - 30, 0), start)
    if is_pronoun and _AFTER_PRONOUN.match(text, end):
        return found[0]
    digits = alpha2digit(re.sub("^a ", "one ", found["cardinal"]).replace("-", " "), "en", 0)
    return f"{digits}/{_PARTS_OF_ONE[found['part']]}" if found["part"] else digits


def whole_number(text: str) -> float | None:
    """The number, if what a user wrote is that alone, apart from a currency's sign or a percent sign."""
    digits = with_digits(without_markup(text).casefold())
    found = NUMBER.fullmatch(digits.strip().removesuffix("%").rstrip("€ "))
    return value_of(found) if found else None


def value_of(found: re.Match[str]) -> float:
    """It is NaN for what has no value, such as 1/0."""
    try:
        value = _term(found["top"]) / _term(found["bottom"] or "1") + int(found["whole"] or 0)
        value *= 10.0 ** _exponent(found["tens"] or "0") * _SCALES.get(found["scale"], 1)
    except (ArithmeticError, ValueError):
        return math.nan
    return -value if found["minus"] or found["late_minus"] else value


def _exponent(text: str) -> int:
    return int(unicodedata.normalize("NFKC", text).replace("−", "-").strip("^(){}"))


def _term(text: str) -> float:
    if text.isdecimal():
        return float(text)
    parts = _PARTS.fullmatch(text)
    assert parts
    digits, power, root, pi = parts.groups()
    # After a longer number, a raised digit is a footnote's mark.
    is_power = power and (power[0] == "^" or len(digits) <= 2)
    value = _plain(digits.strip() or "1") ** (_exponent(power) if is_power else 1)
    return value * math.sqrt(float(root or 1)) * (math.pi if pi else 1)


def _plain(digits: str) -> float:
    has_decimal_comma = digits.count(".") > 1 or re.search(r",\d\d?$|[. ].*,|^0,", digits)
    digits = digits.replace(".", "").replace(",", ".") if has_decimal_comma else digits
    return float(re.sub(r"[,'_ ]", "", digits))


def with_one_spelling(text: str) -> str:
    """The text with each number written in one way, so that equal numbers are equal text."""
    return NUMBER.sub(_spelling, with_digits(text))


def _spelling(found: re.Match[str]) -> str:
    if (written := found[0]).isdecimal() and written.isascii():
        return written
    value = value_of(found)
    # A code such as 007, a long one, a score such as 6/8 and a version such as 1.2.3 are no amounts.
    is_code = re.match(r"0\d|\d{16}", found["top"]) or _VERSION_GOES_ON.match(found.string, found.end())
    top, bottom = found["top"], found["bottom"] or ""
    is_ratio = top.isdecimal() and bottom.isdecimal() and len(top + bottom) < 30
    is_score = is_ratio and (int(top) >= int(bottom) or math.gcd(int(top), int(bottom)) > 1)
    if is_code or is_score or not math.isfinite(value):
        return written
    return f"{'-' * (value < 0)}{found['currency'] or ''}{abs(value):.15g}"
