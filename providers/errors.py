"""The exception that fails a single lane, and helpers that build it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from ..common.errors import InputError
from ..common.extras import install_advice, needs_extras
from ..common.limits import OPEN_FILES_ADVICE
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


OUT_OF_FILES = Failure("streamrace has too many open files.", OPEN_FILES_ADVICE, code="out_of_files")


def is_out_of_files(error: object) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE)


def internal_failure(error: BaseException) -> Failure:
    """Describes an unexpected exception by its type only, since its message could contain a key."""
    if is_out_of_files(error):
        return OUT_OF_FILES
    return Failure(f"streamrace failed with {type(error).__name__}.", "This is a bug; please report it.")


def failure_from(error: BaseException) -> Failure:
    return error.failure if isinstance(error, LaneError) else internal_failure(error)


@contextmanager
def as_lane_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise lane_error(str(error), "`streamrace doctor` shows what each provider needs.") from None


def missing_extras(purpose: str, *extras: str) -> LaneError:
    return lane_error(needs_extras(purpose, *extras), install_advice(*extras))
