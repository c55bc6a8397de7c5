"""Bounds a text's tokens without a tokenizer."""

import re

_WORDS = re.compile(r"[A-Za-z ]+")


def generous_count(text: str) -> int:
    """A count that errs high: a token for three letters or spaces, and one for any other byte."""
    others = _WORDS.sub("", text)
    return -(-(len(text) - len(others)) // 3) + len(others.encode(errors="replace"))
