"""GPT-Live's parser, on frames that a healthy server does not send."""

import json

import pytest
from loopback import dead_host
from replies import race

from streamrace.providers.errors import LaneError
from streamrace.providers.protocols.openai_live import GptLiveParser


def after(*frames):
    parser = GptLiveParser(lambda event: None)
    for frame in frames:
        parser.feed(json.dumps(frame).encode())
    return parser


def backend(kind, **fields):
    return {"type": "response.event", "event": {"type": kind, **fields}}


def test_the_phases_of_a_turn_with_tools():
    delegated = {"type": "session.delegation.created", "delegation": {"target": "responses"}}
    parser = after()
    for phase, frame, following in [
        ("talking", delegated, "delegating"),
        ("talking", backend("response.output_text.delta"), "talking"),
        ("given_results", delegated, "given_results"),
        ("given_results", backend("response.output_text.delta"), "delegating"),
        ("given_results", backend("response.incomplete"), "talking"),
        ("delegating", backend("response.completed"), "talking"),
        ("delegating", {"type": "session.closed", "reason": "content"}, "hung_up"),
    ]:
        parser.phase = phase
        parser.feed(json.dumps(frame).encode())
        assert parser.phase == following


@pytest.mark.parametrize("later", [-1, 0, 2, "9", None])
def test_the_seconds_that_are_billed_never_go_down(later):
    updates = ({"type": "session.usage.updated", "usage": {"seconds": each}} for each in (5, later))
    assert after(*updates).billed_s == 5


def test_a_total_below_that_of_the_turn_before_is_no_refund():
    assert after().bill(-3).session_seconds == 0


def test_the_backend_s_counts_add_up_without_those_that_cannot_be_true():
    counts = [{"input_tokens": 7, "output_tokens": made} for made in (2, 9e14, -1, 3)]
    usage = after(*(backend("response.completed", response={"usage": each}) for each in counts)).bill(1)
    assert (usage.billed_input_tokens, usage.billed_output_tokens) == (28, 5)


@pytest.mark.parametrize(
    "frame",
    [
        backend("error", message="no fuel"),
        backend("response.failed", response={"error": {"message": "no fuel"}}),
    ],
)
def test_an_error_of_the_backend_fails_the_turn(frame):
    with pytest.raises(LaneError, match="no fuel"):
        after(frame)


@pytest.mark.parametrize("given", [{"type": "audio/opus"}, *({"rate": rate} for rate in (0, -1, 10**9))])
async def test_an_audio_format_that_cannot_be_read_is_refused(given):
    with dead_host() as host:
        reply = await race(
            f"openai/live:m@http://{host}", options={"extra_body": {"audio": {"format": given}}}
        )
    assert reply.failure.message == f"extra_body asks for the audio format {given}, which cannot be read."
