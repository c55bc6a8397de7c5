"""Turns a refusal into an adaptation, or else into advice."""

from collections.abc import Callable

from msgspec.structs import replace

from ...request import Request
from ..stream import Refusal
from .adaptation import ADAPTABLE, Adaptation
from .complaints import allowed_range, complaints_in, names_in
from .encode import EncodedRequest

Encode = Callable[[Adaptation], EncodedRequest]


def settings_key(request: Request) -> str:
    """Equal for requests that a lesson applies to. A server may refuse only a combination of settings."""
    settings = request.settings
    # A task's steps share their lessons, even if only the first is forced to call a tool.
    constraints = bool(settings.tools), request.in_task or settings.tool_choice, settings.json_output
    return repr([*constraints, *(getattr(settings, name) for name in ADAPTABLE)])


def learn(refusal: Refusal, sent: EncodedRequest, encode: Encode) -> EncodedRequest:
    """Answers each complaint with at most one change, and returns the request that results."""
    answered: list[list[str]] = []
    for complaint in complaints_in(refusal.body, sent.model) if refusal.status != 404 else ():
        # Some servers say the same thing twice.
        names = names_in(complaint)
        if names not in answered and (answer := _answer(complaint, sent, encode)):
            sent = answer
            answered.append(names)
    return sent


def small_cap_advice(refusal: Refusal, refused: EncodedRequest) -> str | None:
    for complaint in complaints_in(refusal.body, refused.model):
        lowest, _ = allowed_range(complaint, 1)
        if names_in(complaint)[:1] == ["max_tokens"] and lowest > (refused.settings.max_tokens or 0):
            return f"A cap is never raised for you. Pass --max-tokens {lowest:.0f} or more."
    return None


def _answer(complaint: str, sent: EncodedRequest, encode: Encode) -> EncodedRequest | None:
    # Where the lane may change its API, that is better than the other way out, which is not to think.
    moved = replace(sent.adaptation, uses_responses=True)
    if "/responses" in complaint and (encoded := encode(moved)).body != sent.body:
        return encoded
    changed = sent.adaptation.after(complaint, sent.settings, sent.own_body)
    if changed is sent.adaptation:
        return None
    if (encoded := encode(changed)).body != sent.body:
        return encoded
    # Either the protocol writes the two alike, or the user's extra_body sets the field and so prevails.
    has_other_effort = encoded.settings.reasoning_effort not in (None, sent.settings.reasoning_effort)
    may_go_on = has_other_effort or changed.lacking != sent.adaptation.lacking
    return _answer(complaint, encoded, encode) if may_go_on else None
