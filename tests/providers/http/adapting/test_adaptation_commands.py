"""Races and load tests adapt to a refusal, and `serve` does not."""

import time
from itertools import pairwise
from operator import itemgetter

import pytest
from commands import load_json, race_json
from loopback import loopback
from replies import chat_delta, sse
from serving import said, serving

REFUSAL_MS = 300
SETTINGS = ("-p", "Hi", "--temperature", 0.5, "--effort", "none", "--retries", 0)
NOTE = "It does not take reasoning_effort=none, so was asked for low instead."


@pytest.fixture
def server():
    def answer(request, peer):
        if request.method == "GET":
            return peer.reply({"data": []})
        if "temperature" in request.body:
            peer.pause(REFUSAL_MS / 1000)
            request.sent_at.append(time.perf_counter())
            return peer.reply({"error": {"message": "This model has no temperature."}}, 400)
        if request.body["reasoning_effort"] == "none":
            return peer.reply({"detail": "The effort must be low or high."}, 422)
        peer.reply(sse(chat_delta(content="Blue."), chat_delta("stop")))

    with loopback(answer) as server:
        yield server


def test_a_race_adapts_once_and_off_the_clock(server):
    report, status = race_json(f"openai:m@{server.url}", *SETTINGS, "--rounds", 3)
    assert (status, len(report["results"])) == (0, 3)
    # The first round's clock runs between the slow refusal and the next round, however busy the machine.
    refused, *_, second_round, _ = server.requests
    assert report["results"][0]["total_ms"] < (second_round.received_at - refused.sent_at[0]) * 1000
    for result in report["results"]:
        assert (result["attempts"], result["retry_wait_ms"]) == (1, 0)
        assert result["dropped_settings"] == ["temperature"]
        assert NOTE in result["notes"]
    assert sum(request.body["reasoning_effort"] == "none" for request in server.requests) == 2


def test_a_load_test_adapts_off_the_clock_and_says_so(server):
    arguments = (f"openai:m@{server.url}", *SETTINGS, "--concurrency", 4, "--requests", 12)
    report, status = load_json(*arguments)
    assert (status, len(report["results"])) == (0, 12)
    for result in report["results"]:
        assert (result["status"], result["attempts"]) == ("ok", 1)
        assert result["total_ms"] <= result["total_from_due_ms"]
    # A worker's next request is due when its last has ended, so the time between them holds the refusal.
    by_worker = sorted(report["results"], key=itemgetter("worker", "due_s"))
    untimed_ms = [
        (following["due_s"] - result["due_s"]) * 1000 - result["total_from_due_ms"]
        for result, following in pairwise(by_worker)
        if result["worker"] == following["worker"]
    ]
    assert max(untimed_ms) >= REFUSAL_MS
    assert any("temperature" in caveat for caveat in report["verdict"]["caveats"])
    assert any(NOTE in caveat for caveat in report["verdict"]["caveats"])


def test_a_client_of_serve_gets_the_refusal(server):
    with serving(f"openai:m@{server.url}") as served:
        answer = served.call(
            "/v1/chat/completions", {"model": "m", "messages": said("Hi"), "temperature": 0.5}
        )
    assert answer.status == 400
    assert "no temperature" in answer.body["error"]["message"]
    assert len(server.requests) == 1
