"""`streamrace run` as a client of our own server."""

import pytest
from commands import race_json, streamrace
from local_lanes import REAL_CHAT_MODEL

pytestmark = pytest.mark.downloads

RACE = ("-p", "Why is the sky blue?", "--max-tokens", 24, "--no-save")


def test_a_served_lane_agrees_with_the_same_lane_in_process(real):
    report, status = race_json(f"openai:{REAL_CHAT_MODEL}@{real.url}", f"local:{REAL_CHAT_MODEL}", *RACE)
    served, direct = report["results"]
    assert status == 0
    assert served["output_tokens"] == 24
    assert served["token_source"] == "provider"
    for field in ("text", "input_tokens", "output_tokens"):
        assert served[field] == direct[field]
    assert (
        served["server_timings"]["queue_ms"] < served["server_timings"]["first_token_ms"] < served["ttft_ms"]
    )
    assert {"server_prefill_tokens_per_s", "server_decode_tokens_per_s"} <= served["facts"].keys()


def test_the_servers_own_figures_are_printed_with_ours(real):
    printed = " ".join(
        streamrace("run", f"openai:{REAL_CHAT_MODEL}@{real.url}", *RACE, "--details").stdout.split()
    )
    assert "By the server's own clock: queue" in printed
    assert "decode" in printed
