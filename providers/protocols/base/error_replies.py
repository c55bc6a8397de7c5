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
# llama.cpp and vLLM answer 500 when the model's chat template raises an error.
TEMPLATE_REFUSED = re.compile(r"jinja exception|raise_exception|reasoning[ _]effort", re.IGNORECASE)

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
    r"|model \w+ is invalid|model names are|on-demand throughput",
    re.IGNORECASE,
)
_WORKSPACE = "anthropic-workspace-id"
_BAD_KEY = re.compile(r"(incorrect|invalid) api.key|api.key not valid", re.IGNORECASE)

_MESSAGE_FIELDS = ("message", "Message", "msg", "status_msg", "error_msg", "error_message", "detail")
_CODE_FIELDS = ("code", "error_code", "status_code", "statusCode", "status")
_SIGNS_OF_ERROR = frozenset(("error", "errors", "base_resp", "success", "Output", *_MESSAGE_FIELDS[1:]))
_ENVELOPE = frozenset(("id", "request_id", "requestId", "object", *_MESSAGE_FIELDS))
_ALL_IS_WELL = re.compile(
    r"(0*|20\d|ok|succe\w+|completed?|ping|keep.?alive|heartbeat|processing|in.progress|queued)\W*", re.I
)
# The status that an error inside an HTTP 200 stands for. The numbers from 1000 are MiniMax's.
_STATUS_SIGNS = {
    429: r"\b(1002|1039)\b|rate.?limit|too many requests",
    401: rf"\b(1004|2049)\b|authenticat|unauthori[sz]ed|{_BAD_KEY.pattern}",
    400: r"\b2013\b|invalid.?(request|argument|param)|bad.?request|validation",
    500: r"\b(1001|1013|1024|1033)\b|overloaded",
}


class StreamError(LaneError):
    """An error that was sent inside a stream, after HTTP 200."""

    def __init__(self, reply: Any) -> None:
        super().__init__(stream_failure(reply))
        self.reply = reply

    @property
    def status(self) -> int | None:
        """The HTTP status that the error gives or implies. Lack of credit has none, and its own advice."""
        if is_out_of_credit(self.failure):
            return None
        codes = [str(dig(_error_in(self.reply), name)) for name in (*_CODE_FIELDS, "type")]
        if stated := next((code for code in codes if re.fullmatch(r"[45][0-9]{2}", code)), None):
            return int(stated)
        # A number in the message is not a code.
        said = f"{' '.join(codes)} {re.sub(r'[0-9]', '', self.failure.message)}"
        return next((status for status, signs in _STATUS_SIGNS.items() if re.search(signs, said, re.I)), None)


def is_error(message: dict[str, Any]) -> bool:
    """Whether a message of any protocol reports an error, in any vendor's or gateway's form."""
    if message.get("type") == "error" or message.get("object") == "error":
        return True
    # Every chunk is checked, so most must leave here. Ollama's all have a `message`, but it is an object.
    if _SIGNS_OF_ERROR.isdisjoint(message) and type(message.get("message")) is not str:
        return False
    # Some gateways put an error with empty fields, or a code of zero, in every chunk.
    error = message.get("error") or message.get("errors")
    if any(error.values()) if isinstance(error, dict) else error:
        return True
    if message.get("success") is False or dig(message, "Output", "__type"):
        return True
    status = message["base_resp"] if isinstance(message.get("base_resp"), dict) else message
    said = [text for name in _MESSAGE_FIELDS if isinstance(text := status.get(name), str)]
    if status is message and (not said or "type" in message):
        return False
    if codes := [status[name] for name in _CODE_FIELDS if status.get(name) is not None]:
        return not _ALL_IS_WELL.fullmatch(str(codes[0]))
    return message.keys() <= _ENVELOPE and not _ALL_IS_WELL.fullmatch(said[0])


def _error_in(reply: Any) -> Any:
    if isinstance(reply, list) and reply:
        reply = reply[0]
    places = ("error", "errors", "detail", "base_resp", "Output")
    error = next(filter(None, (dig(reply, name) for name in places)), reply)
    return error[0] if isinstance(error, list) and error else error


def describe_error(reply: Any) -> tuple[str, str | None]:
    """Extracts the provider's error message and error code."""
    error = _error_in(reply)
    messages = (error, *(dig(error, name) for name in _MESSAGE_FIELDS))
    message = next((text for text in messages if text and isinstance(text, str)), None) or encode_json(error)
    codes = [*(dig(error, name) for name in (*_CODE_FIELDS, "type")), dig(reply, "code")]
    named = next((code for code in codes if isinstance(code, str) and code not in ("", "error")), None)
    numbered = next((str(code) for code in codes if type(code) is int and abs(code) < 10**9), None)
    return excerpt(message, _LONGEST_MESSAGE), excerpt(named, 80) if named else numbered


def stream_failure(reply: Any) -> Failure:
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


def http_failure(status: int, body: str, error_type: str | None, endpoint: Endpoint) -> Failure:
    reply = try_json(body)
    if reply is None:
        message, code = excerpt(html.unescape(re.sub(r"<[^<>]*>", " ", body)), 200), None
    else:
        message, code = describe_error(reply)
    if not code and (named := re.match(r"[A-Za-z]{1,80}", error_type or "")):
        code = named[0]
    message = message or responses.get(status, "no reason given")
    advice = _credit_advice_for(reply, message, code) or advice_for(status, message, endpoint)
    return Failure(f"HTTP {status}: {message}", advice, code=code)


def _credit_advice_for(reply: Any, message: str, code: str | None) -> str | None:
    """Also reads the names beside an error's code: Google says only there that a quota is a daily one."""
    error = _error_in(reply)
    details = dig(error, "details")
    groups = [dig(detail, "violations") for detail in details] if isinstance(details, list) else []
    quotas = [dig(each, "quotaId") for group in groups if isinstance(group, list) for each in group]
    names = " ".join(excerpt(name) for name in (dig(error, "type"), *quotas) if isinstance(name, str))
    return credit_advice(f"{code} {message} {names}")


def advice_for(status: int, message: str, endpoint: Endpoint) -> str:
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
    if status == 500 and TEMPLATE_REFUSED.search(message):
        return "The model's chat template refused the request. Check the messages and the lane's settings."
    if status >= 500 or status in (408, 409):
        return "This is a server error. Race again later, or raise --retries."
    if "does not support tools" in message:
        return "Pick a model that takes tools, or race this one without them."
    if "the input length exceeds the context length" in message:
        return "Send a shorter prompt, or give Ollama a longer context with OLLAMA_CONTEXT_LENGTH."
    if CONTEXT_EXCEEDED.search(message):
        return "Send a shorter prompt, or lower --max-tokens."
    return "The server rejected the request. Check the model's name and the lane's settings."
