"""Converts the providers' various error formats into a Failure with a message and advice."""

import html
import re
from http.client import responses
from typing import Any

from ....common.text import excerpt
from ...errors import LaneError
from ...events import Failure
from ...vendors.endpoint import Endpoint
from .json_fields import dig, encode_json, try_json

OUT_OF_CREDIT = "insufficient_quota"

_LONGEST_MESSAGE = 600
_BILLING = "Check the account's credit and billing."
_BAD_KEY = re.compile(r"(incorrect|invalid) api.key|api.key not valid", re.IGNORECASE)


def describe_error(reply: Any) -> tuple[str, str | None]:
    """Extracts the provider's error message and error code."""
    if isinstance(reply, list) and reply:
        reply = reply[0]
    error = dig(reply, "error") or dig(reply, "errors") or dig(reply, "detail") or reply
    if isinstance(error, list) and error:
        error = error[0]
    messages = (error, *(dig(error, name) for name in ("message", "Message", "msg")))
    message = next((text for text in messages if text and isinstance(text, str)), None) or encode_json(error)
    codes = [dig(error, "code"), dig(error, "status"), dig(error, "type"), dig(reply, "code")]
    named = next((code for code in codes if isinstance(code, str) and code not in ("", "error")), None)
    numbered = next((str(code) for code in codes if type(code) is int and abs(code) < 10**9), None)
    return excerpt(message, _LONGEST_MESSAGE), excerpt(named, 80) if named else numbered


def stream_failure(reply: Any) -> Failure:
    """The failure for an error sent inside a stream, after HTTP 200."""
    message, code = describe_error(reply)
    advice = _BILLING if code == OUT_OF_CREDIT else "The provider aborted the reply. Race again to retry."
    return Failure(message, advice, code=code)


def stopped_early(reason: str, message: Any = None) -> LaneError:
    """The error for a reply whose finish reason reports a failure."""
    return LaneError(
        stream_failure({"message": message or f"The model stopped early: {reason}.", "code": reason})
    )


def http_failure(status: int, body: str, error_type: str | None, endpoint: Endpoint) -> Failure:
    reply = try_json(body)
    if reply is None:
        message, code = excerpt(html.unescape(re.sub(r"<[^<>]*>", " ", body)), 200), None
    else:
        message, code = describe_error(reply)
    if not code and (named := re.match(r"[A-Za-z]{1,80}", error_type or "")):
        code = named[0]
    message = message or responses.get(status, "no reason given")
    return Failure(f"HTTP {status}: {message}", _advice(status, message, code, endpoint), code=code)


def _advice(status: int, message: str, code: str | None, endpoint: Endpoint) -> str:
    if status == 402 or code == OUT_OF_CREDIT:
        return _BILLING
    if status in (401, 403) or _BAD_KEY.search(message):
        if endpoint.google_credentials:
            return "Check that these Google credentials may use Vertex AI in this project."
        if endpoint.key_variable:
            return f"Check the key in {endpoint.key_variable}, and that it may use this model."
        return "No key was sent to this address. Name the variable that holds one with --key-env."
    if 300 <= status < 400:
        return "Redirects are not followed, so that no key leaves its host. Give the final address as @URL."
    if status in (404, 405):
        address = "" if endpoint.official else " and the address (many end in /v1)"
        return f"Check the model's name{address}. `streamrace doctor LANE` lists the models."
    if status == 407:
        return "Put the proxy's user name and password in HTTPS_PROXY or HTTP_PROXY."
    if status == 413:
        return "Send a shorter prompt or smaller files."
    if status == 429:
        return "Wait a little, raise --retries, or limit the lane with rpm or tpm."
    if status >= 500 or status in (408, 409):
        return "This is a server error. Race again later, or raise --retries."
    return "The server rejected the request. Check the model's name and the lane's settings."
