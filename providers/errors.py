"""The error that fails one lane while the others race on."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..common.errors import InputError
from ..common.extras import install_advice, needs_extras
from .events import Failure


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


def missing_extras(purpose: str, *extras: str) -> LaneError:
    return LaneError(Failure(needs_extras(purpose, *extras), install_advice(*extras)))
