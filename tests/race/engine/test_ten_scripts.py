"""One race through the real command, engine and sockets. Times are bounded from below only, which no busy
machine can break; benchmarks/peers.py measures how close they are."""

import pytest
from commands import lane, race_json
from paced_server import paced_server
from reply_script import BIG_TOKENS, ERROR_MESSAGE, TOKEN

from streamrace.race.metrics.definitions import METRICS

SCRIPTS = ["ttft300", "per4", "per4-nousage", "think30", "cut20", "err20", "ping", "crlf", "big", "busy1"]
# The server's clock starts when it has read the request, a moment after ours.
SLACK_MS = 1
BURST_MS = 5.01


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripts")
    with paced_server() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(folder))
        return race_json(*[lane(server, script) for script in SCRIPTS], "-p", "Go", "--no-save")


@pytest.fixture
def results(race):
    return {result["model"]: result for result in race[0]["results"]}


def test_the_contract_holds(race):
    report, status = race
    assert status == 1
    assert report["schema"] == 1
    assert report["verdict"]["metric"] == "total_ms"
    assert [result["model"] for result in report["results"]] == SCRIPTS
    assert report["verdict"]["winner"] in [r["lane"] for r in report["results"] if r["status"] == "ok"]
    for result in report["results"]:
        assert result.keys() >= METRICS.keys()
        assert result["round"] == 1
        assert result["response_id"][:9] == "chatcmpl-"
        assert result["connect_ms"] > 0


def test_the_first_token_is_not_the_headers_or_the_role(results):
    got = results["ttft300"]
    assert got["ttft_ms"] >= 300 - SLACK_MS
    # A reader that was held up finds the headers and the first token together.
    assert got["response_ms"] <= got["ttft_ms"] == got["chunk_ms"][0]
    assert len(got["chunk_ms"]) == 50


@pytest.mark.parametrize(("script", "source"), [("per4", "provider"), ("per4-nousage", "estimate")])
def test_chunks_are_not_passed_off_as_tokens(results, script, source):
    got = results[script]
    assert got["output_tokens"] == 200
    assert got["token_source"] == source
    # The clock starts at the last chunk of the first burst, which a busy machine makes longer than one.
    first, *_, last = times = got["chunk_ms"]
    starts = [(sent, at) for sent, at in enumerate(times, 1) if at - first <= BURST_MS]
    speeds = [(200 - 4 * sent) * 1000 / (last - at) for sent, at in starts if at < last]
    too_short_to_time = [None] if last - first <= 2 * BURST_MS else []
    assert got["tokens_per_s"] in [*(pytest.approx(each, rel=1e-3) for each in speeds), *too_short_to_time]


def test_reasoning_is_the_first_token_but_not_the_first_answer(results):
    got = results["think30"]
    assert got["ttft_ms"] == got["chunk_ms"][0]
    assert got["first_answer_ms"] == got["chunk_ms"][30]
    assert got["ttft_ms"] >= 100 - SLACK_MS
    assert got["first_answer_ms"] >= 400 - SLACK_MS
    assert got["reasoning"] == TOKEN * 30
    assert got["text"] == TOKEN * 50
    assert got["reasoning_tokens"] == 30


@pytest.mark.parametrize(("script", "status"), [("cut20", "truncated"), ("err20", "error")])
def test_a_broken_stream_keeps_what_came(results, script, status):
    got = results[script]
    assert got["status"] == status
    assert got["text"] == TOKEN * 20
    assert len(got["chunk_ms"]) == 20
    assert got["total_ms"] is None
    assert (ERROR_MESSAGE in got["error"]) == (script == "err20")
    assert got["advice"]


@pytest.mark.parametrize(("script", "tokens"), [("ping", 50), ("crlf", 50), ("big", BIG_TOKENS + 49)])
def test_odd_framing_gives_the_whole_text(results, script, tokens):
    got = results[script]
    assert got["status"] == "ok"
    assert got["error"] is None
    assert len(got["chunk_ms"]) == 50
    assert got["text"] == TOKEN * tokens


def test_a_retrys_wait_is_shown_apart(results):
    got = results["busy1"]
    assert got["status"] == "ok"
    assert got["attempts"] == 2
    assert got["retry_wait_ms"] >= 300
    assert got["ttft_ms"] >= 100 - SLACK_MS
