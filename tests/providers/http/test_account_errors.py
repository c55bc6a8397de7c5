"""Errors that only the account's owner can mend."""

import pytest
from commands import race_json
from loopback import loopback
from replies import race, sse

from streamrace.providers.events import Attempt

OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."


def gemini_quota(limit, quota_id):
    message = (
        f"{OVER_QUOTA}\n* Quota exceeded for metric: generate_content_free_tier_requests, limit: {limit}"
    )
    details = [{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "0s"}]
    return {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message, "details": details}


@pytest.mark.parametrize("in_stream", [False, True])
@pytest.mark.parametrize(
    ("status", "error", "advice"),
    [
        (429, {"code": "credit_balance_exhausted", "message": "No credits remain."}, "credit and billing"),
        (429, {"code": "project_spend_limit_exceeded", "message": "Over."}, "credit and billing"),
        (429, {"code": "rate_limited", "type": "insufficient_quota", "message": "No."}, "credit and billing"),
        (400, {"message": "Your credit balance is too low to access the API."}, "credit and billing"),
        (429, {"code": "1113", "message": "Insufficient balance. Please recharge."}, "credit and billing"),
        (429, gemini_quota(0, "GenerateRequestsPerMinutePerProjectPerModel"), "Turn on billing"),
        (429, gemini_quota(20, "GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "day's quota"),
        (429, {"code": "rate_limit_exceeded", "message": "Over on tokens per day (TPD)"}, "day's quota"),
        (429, {"code": 429, "message": "Rate limit exceeded: free-models-per-day"}, "day's quota"),
        (429, gemini_quota(10, "GenerateRequestsPerMinutePerProjectPerModel"), None),
        (429, {"code": "rate_limit_exceeded", "message": "Over on tokens per minute. See /billing"}, None),
    ],
)  # fmt: skip
async def test_no_credit_is_not_retried_but_a_rate_limit_is(monkeypatch, status, error, advice, in_stream):
    monkeypatch.setattr("streamrace.providers.network.retries.backoff_s", lambda _: 0)

    def answer(_, peer):
        peer.reply(sse({"error": error})) if in_stream else peer.reply({"error": error}, status)

    with loopback(answer) as server:
        reply = await race(f"openai:m@{server.url}", cold=True, retries=2)
    assert len(reply.of(Attempt)) == (1 if advice else 3)
    assert advice in reply.failure.advice if advice else "billing" not in reply.failure.advice


def test_the_advice_for_a_missing_workspace_works_as_written():
    message = "anthropic-workspace-id is required when authenticating with an identity-linked API key"
    with loopback(lambda _, peer: peer.reply({"error": {"message": message}}, 400)) as server:
        arguments = (f"anthropic:m@{server.origin}", "-p", "Hi")
        report, _ = race_json(*arguments)
        option = report["results"][0]["advice"].split("--set '")[1].split("'")[0]
        race_json(*arguments, "--set", option.replace("N.", "1."))
    assert [request.headers.get("anthropic-workspace-id") for request in server.requests] == [None, "ID"]
