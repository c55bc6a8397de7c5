"""The phrases with which an answer marks its conclusion, and which of several marks counts."""

import re
from collections.abc import Iterable
from typing import TypeVar

from .markup import BOX

_Value = TypeVar("_Value")

ANSWER_IS = rf"""(?i:
    {BOX} | 答案(?:应该)?[是为為:]
  | answer (?<!if\ the\ answer) (?<!whether\ the\ answer) (?<!might\ think\ the\ answer)
    (?<!wrong\ answer) (?<!incorrect\ answer)
    (?: (?:\ to\ (?:the|this|your)\ \w+|\ here|\ choice)? ,?\ (?:is|(?:would|should|must|will)\ be) \b
      | "?\ ?[:=>\n] | \ - (?=\ ) ) )"""
"""A verbose pattern. It begins with its noun, which is quicker to search for than the words before it."""
LEAD_IN = rf"""[\s:=≈~,"'(\[{{{BOX}]{{0,20}}+"""
"""What may stand between a mark and its value."""

# One with no label begins a paragraph, or has figures of its own.
NEXT_QUESTION = re.compile(
    r"""(?: \n\W{0,6} (?:q|user|human) | (?:\n\W{0,6}|\d\.?\ ) (?:question|problem) ) \ ?\d{0,3} :
      | \n (?!\W{0,6}(?:wait|hmm|but|so|check)\b) (?: (?<=\n\n) | [^\n\d]{0,300}+\d ) [^\n]{0,600}?
        \b (?:how\ (?:many|much|long|old|far)|what\ (?:is|was|are)|which\ of) \b [^\n?]{0,200}+ \?""",
    re.VERBOSE | re.IGNORECASE,
)


def last_marked(text: str, marked: Iterable[tuple[int, _Value]]) -> _Value | None:
    """Takes each marked value with its position, in order.

    The last counts, since a model may correct itself. But one that was shown examples may go on to make
    up another question, and its answer to that does not count.
    """
    last, end = None, len(text)
    for position, value in marked:
        if position > end:
            break
        if last is None and (following := NEXT_QUESTION.search(text, position)):
            end = following.start()
        last = value
    return last
