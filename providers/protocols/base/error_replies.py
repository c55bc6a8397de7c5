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

CONTEXT_EXCEEDED = re.compile(
    r"context (length|window|size|limit)|context_length|(prompt|input) is too long|input token count"
    r"|tokens`? \+ |too many (input )?tokens",
    re.IGNORECASE,
)

_LONGEST_MESSAGE = 600
_BILLING = "Check the account's credit and billing."
# Waiting a moment mends none of these. Ordinary rate limits also speak of "quota" and "billing".
_NO_CREDIT = {
    _BILLING: (
        r"insufficient[_ ](quota|balance|credit|funds)|credit[_ ]balance|billing_(hard|not|error)|余额不足"
        r"|(spend|spending|usage)[_ ]limit|exceeded_current_quota|credits are depleted|out of credits"
    ),
    "This plan has no quota for the model. Turn on billing, or race another model.": r"limit: 0(?!\.?\d)",
    "The day's quota is used up. Race again when it resets, or raise the plan's limits.": (
        r"(requests|tokens|models)[\w -]{0,30}per[_ -]?day|daily (\w+ ){0,2}(quota|limit|allocation)"
    ),
}
_UNKNOWN_MODEL = re.compile(
    r"(invalid|unknown|unsupported|no such|not a valid) model|model_(not_found|decommissioned)"
    r"|model\b.{0,120}(not (be )?found|not exist|decommissioned|retired|no longer available)"
    r"|model \w+ is invalid|model names are",
    re.IGNORECASE,
)
_WORKSPACE = "anthropic-workspace-id"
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
    advice = _credit_advice_for(reply, message, code)
    return Failure(message, advice or "The provider aborted the reply. Race again to retry.", code=code)


def credit_advice(error: str) -> str | None:
    """The advice for an error which says that the account has no credit or quota left."""
    return next((advice for advice, signs in _NO_CREDIT.items() if re.search(signs, error, re.I)), None)


def is_out_of_credit(failure: Failure) -> bool:
    return failure.advice in _NO_CREDIT


def is_unknown_model(status: int, failure: Failure) -> bool:
    return status == 404 or bool(_UNKNOWN_MODEL.search(f"{failure.code} {failure.message}"))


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
    advice = _credit_advice_for(reply, message, code) or _advice(status, message, endpoint)
    return Failure(f"HTTP {status}: {message}", advice, code=code)


def _credit_advice_for(reply: Any, message: str, code: str | None) -> str | None:
    """Also reads the names beside an error's code: Google says only there that a quota is a daily one."""
    error = dig(reply[0] if isinstance(reply, list) and reply else reply, "error") or reply
    details = dig(error, "details")
    groups = [dig(detail, "violations") for detail in details] if isinstance(details, list) else []
    quotas = [dig(each, "quotaId") for group in groups if isinstance(group, list) for each in group]
    names = " ".join(excerpt(name) for name in (dig(error, "type"), *quotas) if isinstance(name, str))
    return credit_advice(f"{code} {message} {names}")


def _advice(status: int, message: str, endpoint: Endpoint) -> str:
    if status == 402:
        return _BILLING
    if _WORKSPACE in message:
        return (
            f"Send the workspace's ID in the {_WORKSPACE} header: for lane N, add "
            f"--set 'N.headers={{{_WORKSPACE}=\"ID\"}}'. Or use a key that belongs to one workspace."
        )
    if status in (401, 403) or _BAD_KEY.search(message):
        if endpoint.google_credentials:
            return "Check that these Google credentials may use Vertex AI in this project."
        if endpoint.key_variable:
            return f"Check the key in {endpoint.key_variable}, and that it may use this model."
        return "No key was sent to this address. Name the variable that holds one with --key-env."
    if 300 <= status < 400:
        return "Redirects are not followed, so that no key leaves its host. Give the final address as @URL."
    if status == 404 and endpoint.vendor.platform == "azure":
        return "Check the endpoint, and that the lane names one of its deployments and not a base model."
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
    if "does not support tools" in message:
        return "Pick a model that takes tools, or race this one without them."
    if "the input length exceeds the context length" in message:
        return "Send a shorter prompt, or give Ollama a longer context with OLLAMA_CONTEXT_LENGTH."
    if CONTEXT_EXCEEDED.search(message):
        return "Send a shorter prompt, or lower --max-tokens."
    return "The server rejected the request. Check the model's name and the lane's settings."
