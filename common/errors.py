"""The error for input that cannot be used, and a hint for a misspelt word."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The race cannot start as asked. The message names the cause."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no known word is close."""
    close = get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
