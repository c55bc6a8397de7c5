"""The two ways things go wrong: the user's input is unusable, or one lane fails."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from .events import Failure


class InputError(ValueError):
    """The race cannot start as asked. The message names the cause."""


class LaneError(Exception):
    """Ends one lane's part in a round, and no other's."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


def our_fault(error: BaseException) -> Failure:
    """Only the type is told: an unexpected error's text could hold a key."""
    return Failure(f"streamrace failed with {type(error).__name__}.", "This is a bug; please report it.")


@contextmanager
def as_lane_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise LaneError(Failure(str(error), "`streamrace doctor` shows what each provider needs.")) from None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no known word is close."""
    close = get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
