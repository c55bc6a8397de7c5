"""The exception that fails a single lane, and helpers that build it."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..common.errors import InputError
from ..common.extras import install_advice, needs_extras
from .events import Failure, FailureStatus


class LaneError(Exception):
    """Fails one lane for the current round. The other lanes continue."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


def lane_error(
    message: str, advice: str, status: FailureStatus = "error", code: str | None = None
) -> LaneError:
    return LaneError(Failure(message, advice, status, code))


def internal_failure(error: BaseException) -> Failure:
    """Describes an unexpected exception by its type only, since its message could contain a key."""
    return Failure(f"streamrace failed with {type(error).__name__}.", "This is a bug; please report it.")


@contextmanager
def as_lane_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise lane_error(str(error), "`streamrace doctor` shows what each provider needs.") from None


def missing_extras(purpose: str, *extras: str) -> LaneError:
    return lane_error(needs_extras(purpose, *extras), install_advice(*extras))
