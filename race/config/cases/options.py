"""Reads the options of a multiple-choice question, and which of them is right."""

from typing import Any

from ....common.errors import InputError
from ....common.text import excerpt
from ...plan.case import LETTERS
from ..expectations import letter_in
from ..fields import Fields, as_text, unpacked

_COLUMNS = {each: [f"{name}{each.lower()}" for name in ("", "option_", "choice_")] for each in LETTERS}
_LIST_KEYS = ("options", "choices")


def take_options(fields: Fields) -> dict[str, str]:
    """Each option by its letter, from a list or from the columns A, B and so on. Empty if there are none."""
    listed = unpacked(fields.peek(*_LIST_KEYS))
    if isinstance(listed, dict) and listed and all(map(letter_in, listed)):
        fields.take(*_LIST_KEYS)
        return {str(letter_in(key)): as_text(each, "an option") for key, each in listed.items()}
    if isinstance(listed, list) and listed and not any(isinstance(each, dict | list) for each in listed):
        if len(listed) > len(LETTERS):
            raise InputError(f"there are more than {len(LETTERS)} options.")
        if str(fields.peek("expect", "answer")) in map(str, range(len(listed) + 1)):
            raise InputError("the answer is a position, which may count from 0 or from 1. Give its letter.")
        fields.take(*_LIST_KEYS)
        return {letter: _without(letter, each) for letter, each in zip(LETTERS, listed, strict=False)}
    if fields.peek(*_COLUMNS["A"]) is None or fields.peek(*_COLUMNS["B"]) is None:
        return {}
    return {letter: text for letter, names in _COLUMNS.items() if (text := fields.text(*names))}


def _without(letter: str, option: Any) -> str:
    """Some lists give each option its letter already."""
    text = as_text(option, "an option")
    return text.removeprefix(f"{letter}. ").removeprefix(f"{letter}) ").removeprefix(f"({letter}) ")


def right_option(answer: Any, options: dict[str, str]) -> str:
    """The letter of the option that `answer` names, by that letter or by its words."""
    text = as_text(answer, "the answer").strip()
    if (letter := letter_in(text)) and letter in options:
        return letter
    for letter, words in options.items():
        if _without(letter, text).casefold() == words.strip().casefold():
            return letter
    letters = f"from {min(options)} to {max(options)}"
    raise InputError(f"the answer {excerpt(text, 40)!r} names no option. Give its letter, {letters}.")
