"""The error that a local lane fails with."""

from ..providers.errors import LaneError
from ..providers.events import Failure


def lane_error(message: str, advice: str) -> LaneError:
    return LaneError(Failure(message, advice))
