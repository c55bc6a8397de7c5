"""Finds text in an answer as whole words and whole numbers, and compares whole answers."""

import re
import unicodedata
from functools import cached_property, lru_cache

from .markup import as_typed, without_markup
from .numbers import with_one_spelling

_ENDINGS = ("", "s", "es", "d", "ed", "ing")
# Thai, Lao, Tibetan, Myanmar, Khmer, Japanese and Chinese; and Korean, whose particles join their words.
_NO_SPACES = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)
# Not the digits of a name, such as K7 or GPT-4.
_AMOUNT = r"(\d(?<![a-z\d.$]\d)(?<![a-z]-\d)[\d.]*+)"
_UNIT_SPELLINGS = [
    (re.compile(r"(\d)(?::00)? ?([ap])\.?m\b\.?"), r"\1 \2m"),
    (re.compile(rf"{_AMOUNT} ?dollars?\b"), r"$\1"),
    (re.compile(rf"{_AMOUNT} ?(?:euros?\b|€(?!\d))"), r"€\1"),
    (re.compile(rf"{_AMOUNT}-?(?=[a-z°])"), r"\1 "),
]
_BEFORE_NUMBER = re.compile(r"(?:\d[.:/]|(?<![\w)%])-|[√^])$")
_AFTER_NUMBER = re.compile(r"[.:/]\d")
_AFTER_WORD = re.compile(r"'t\b")
_PAIRS = ('""', "''", "()", "[]", "{}", "<>", "«»", "「」", "『』", "【】", "《》", '„"')


def _spaced(text: str) -> str:
    return " ".join(text.split())


class Reading:
    """The forms in which a text is compared. Each is worked out only if a check needs it."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _lines(self) -> str:
        return without_markup(self.text).casefold()

    @cached_property
    def words(self) -> str:
        return _spaced(self._lines)

    @cached_property
    def with_numbers(self) -> str:
        text = _spaced(with_one_spelling(self._lines))
        for pattern, spelling in _UNIT_SPELLINGS:
            text = pattern.sub(spelling, text)
        return text

    @cached_property
    def has_number(self) -> bool:
        return any(map(str.isdecimal, self.with_numbers))

    def mentions(self, text: str) -> bool:
        wanted = _reading_of(text)
        # Whoever looks for "**" or a code fence means the markup itself.
        if "```" in text or not any(map(str.isalnum, text)):
            return _spaced(as_typed(text).casefold()) in _spaced(as_typed(self.text).casefold())
        if not wanted.has_number:
            return _holds_whole(self.words, wanted.words)
        # The "one" of "no one" stays a word, but is there for whoever looks for that word.
        if "one" in wanted.words.split():
            return _holds_whole(*(re.sub(r"\bone\b", "1", each.with_numbers) for each in (self, wanted)))
        return _holds_whole(self.with_numbers, wanted.with_numbers)

    def equals(self, text: str) -> bool:
        own, wanted = _unwrapped(self.words), _unwrapped(_reading_of(text).words)
        return own[0] in wanted or wanted[0] in own


_reading_of = lru_cache(maxsize=1024)(Reading)


def _unwrapped(text: str) -> list[str]:
    """The text without its last stop, and then without each pair of quotes or brackets in turn."""
    forms: list[str] = []
    while len(forms) < 4:
        forms.append(text := (text[:-1] if text[1:].endswith((".", "!", "。")) else text).strip())
        if len(text) < 3 or text[0] + text[-1] not in _PAIRS:
            break
        text = text[1:-1].strip()
    return forms


def _joins(char: str) -> bool:
    """Whether it makes one word with a letter or digit beside it."""
    if char.isascii():
        return char.isalnum() or char == "_"
    return unicodedata.category(char) in ("Ll", "Lu", "Lo", "Mn", "Mc", "Nd") and not _NO_SPACES.match(char)


def _holds_whole(text: str, wanted: str) -> bool:
    endings = _ENDINGS if len(wanted) >= 4 and wanted[-4:].isalpha() else ("",)
    start = text.find(wanted)
    while start >= 0:
        end = start + len(wanted)
        ends = (end + len(each) for each in endings if text.startswith(each, end))
        if _is_start(text, start) and any(_is_end(text, each) for each in ends):
            return True
        start = text.find(wanted, start + 1)
    return False


def _is_start(text: str, at: int) -> bool:
    first, before = text[at : at + 1], text[max(at - 4, 0) : at]
    if first.isdecimal() or (first in "$€£¥₹" and before.endswith("-")):
        return not (_joins(before[-1:]) or _BEFORE_NUMBER.search(before))
    if first == "-":
        return not before[-1:].isdecimal()
    # "It's" holds no "s", and "non-toxic" no "toxic".
    is_contraction = before[-1:] == "'" and _joins(before[-2:-1]) and not _joins(text[at + 1 : at + 2])
    return not (_joins(first) and (_joins(before[-1:]) or before == "non-" or is_contraction))


def _is_end(text: str, at: int) -> bool:
    last, following = text[at - 1 : at], text[at : at + 1]
    goes_on = _joins(following) or (_AFTER_NUMBER if last.isdecimal() else _AFTER_WORD).match(text, at)
    return not (_joins(last) and goes_on)
