"""Every vendor's words for why a reply ended. There is one table, because gateways pass them on unchanged."""

from typing import Any

from ...errors import LaneError
from ...events import EndReason
from .error_replies import stream_failure

_WORDS: dict[EndReason, str] = {
    "stop": "stop",
    "tool_call": "tool_call tool_calls tool_use function_call",
    "length": "length model_length max_tokens max_output_tokens model_context_window_exceeded continuation",
    "filtered": """
        content_filter content_filtered refusal sensitive guardrail_intervened error_toxic safety recitation
        language blocklist prohibited_content spii model_armor escalation pup_limited_disabled image_safety
        image_recitation image_prohibited_content
    """,
}
_REASONS: dict[str, EndReason] = {word: reason for reason, words in _WORDS.items() for word in words.split()}
_FAILURE_WORDS = """
    error error_limit network_error timeout server_timeout abort preempt user_cancel pause_turn compaction
    insufficient_system_resource schema_enforcement_failed max_regeneration_reached steered
    reasoning_deadline_exceeded
"""
_FAILURES = frozenset(_FAILURE_WORDS.split())

SEVERITY: dict[EndReason | None, int] = {None: 0, "stop": 1, "tool_call": 1, "length": 2, "filtered": 3}
SEVERITY["interrupted"] = SEVERITY["length"]


def end_reason(word: str, message: Any = None, unknown: EndReason | None = "stop") -> EndReason:
    """Raises LaneError, with `message`, if the word reports a failure or is unknown and `unknown` is None."""
    name = word.lower()
    reason = _REASONS.get(name) or unknown
    if reason is None or name in _FAILURES or name.startswith("malformed_"):
        error = {"message": message or f"The model stopped early: {word}.", "code": word}
        raise LaneError(stream_failure(error))
    return reason


def cuts_short(word: str) -> bool:
    return _REASONS.get(word.lower()) in ("length", "filtered")
