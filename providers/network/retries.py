"""The retry policy: which failures are retryable, and how long to wait."""

import asyncio
import math
import random
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from itertools import count

from msgspec.structs import replace

from ..errors import LaneError
from ..events import Failure, Retrying
from ..lane import Emit, now
from ..protocols.base.error_replies import is_out_of_credit

MAX_TOTAL_WAIT_S = 120.0
_FIRST_BACKOFF_S = 0.5
_LONGEST_BACKOFF_S = 16.0
_RETRYABLE_CODE = re.compile(
    r"^(429|5\d\d)$|overloaded|rate_?limit|throttl|unavailable|server_?(error|exception)|^api_error$"
    r"|^internal$|resource_exhausted",
    re.IGNORECASE,
)


class RetryableError(LaneError):
    """A transient failure; the request may be retried."""

    def __init__(self, failure: Failure, wait_s: float | None = None) -> None:
        super().__init__(failure)
        self.wait_s = wait_s


async def with_retries(attempt: Callable[[], Awaitable[None]], retries: int, emit: Emit) -> None:
    waited_s = 0.0
    for attempts in count(1):
        try:
            return await attempt()
        except RetryableError as error:
            if attempts > retries:
                raise
            wait_s = backoff_s(attempts) if error.wait_s is None else error.wait_s
            waited_s += wait_s
            if waited_s > MAX_TOTAL_WAIT_S:
                advice = f"Race again in {wait_s:,.0f} s: a lane waits at most {MAX_TOTAL_WAIT_S:g} s in all."
                raise LaneError(replace(error.failure, advice=advice)) from None
            emit(now(), Retrying(error.failure.message, wait_s))
        await asyncio.sleep(wait_s)


def is_retryable(failure: Failure) -> bool:
    """Whether a stream that failed before sending any content may be retried."""
    if is_out_of_credit(failure):
        return False
    return failure.status == "truncated" or bool(_RETRYABLE_CODE.search(failure.code or ""))


def is_retryable_status(status: int, headers: Mapping[str, str], failure: Failure) -> bool:
    if is_out_of_credit(failure) or status in (401, 403):
        return False
    if (should_retry := headers.get("x-should-retry")) in ("true", "false"):
        return should_retry == "true"
    return status in (408, 409, 429) or (status >= 500 and status != 501)


def requested_wait_s(headers: Mapping[str, str], body: str) -> float | None:
    if (ms := _parse_number(headers.get("retry-after-ms", ""))) is not None:
        return ms / 1000
    after = headers.get("retry-after", "")
    if (seconds := _parse_number(after)) is not None:
        return seconds
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(after):
            return max(0.0, mktime_tz(date) - time.time())
    google = re.search(r'"retryDelay":\s*"([\d.]+)s"', body)
    return _parse_number(google[1]) if google else None


def backoff_s(failed_attempts: int) -> float:
    """Exponential backoff with full jitter, so that lanes rejected together do not retry together."""
    return random.uniform(0, min(_LONGEST_BACKOFF_S, _FIRST_BACKOFF_S * 2 ** (failed_attempts - 1)))


def _parse_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None
