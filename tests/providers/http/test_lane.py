"""A hosted lane against servers that behave, and servers that do not."""

import asyncio
import socket
import threading
import time
from email.utils import formatdate

import pytest
from loopback import STREAM_END, STREAM_HEAD, chunk, dead_host, head, loopback
from replies import Reply, chat_delta, one_round, open_lane, race, sse
from reply_script import BIG_TOKENS, ERROR_MESSAGE, TOKEN

from streamrace.providers.errors import LaneError
from streamrace.providers.events import (
    Attempt,
    Connected,
    Facts,
    Note,
    Responded,
    Retrying,
    Sent,
    Text,
    Throttled,
)
from streamrace.providers.http import lane as http_lane
from streamrace.providers.http import stream
from streamrace.providers.network import rate_limit
from streamrace.providers.network.retries import backoff_s, requested_wait_s
from streamrace.providers.network.transport import Transport, read_some
from streamrace.providers.request import Attachment, Request, Settings, asking

WORD, STOP = sse(chat_delta(content="word")), sse(chat_delta("stop"))


async def against(answer, **conditions):
    with loopback(answer) as server:
        return await race(f"openai:m@{server.url}", cold=True, **conditions)


def patience(status):
    """Short only where a time-out is expected, so that a busy machine cannot cause one elsewhere."""
    return 1 if status == "timeout" else 10


def writes(data, then="hang_up"):
    def answer(_, peer):
        peer.write(data)
        getattr(peer, then)()

    return answer


@pytest.mark.parametrize(("tokens", "reason"), [(7, "stop"), (8, "length")])
async def test_a_stream_with_no_finish_reason_is_cut_off_if_it_reaches_the_cap(tokens, reason):
    usage = {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": tokens}}
    with loopback(writes(STREAM_HEAD + chunk(WORD + sse(usage, "[DONE]")) + STREAM_END)) as server:
        reply = await race(f"openai:m@{server.url}", Request(asking("Hi"), Settings(max_tokens=8)), cold=True)
    assert reply.end == reason


async def test_a_round_in_order_on_a_connection_opened_beforehand(server):
    lane = open_lane(f"openai:ttft5-n2@{server.url}")
    first, second = await one_round(lane), await one_round(lane)
    await lane.close()
    reply = ["Identified", "ServedBy", "Text", "Text", "End", "Usage"]
    round_ = ["Ready", "Attempt", "Sent", "Responded", *reply]
    assert first.kinds == ["Connected", *round_]
    assert second.kinds == round_
    assert len({request.client_port for request in server.everything}) == 1
    assert first.times == sorted(first.times)
    request = server.requests[0]
    assert first.times_of(Sent)[0] <= request.received_at
    assert all(sent <= seen for sent, seen in zip(request.sent_at, first.times_of(Text), strict=True))


async def test_a_cold_lane_connects_after_the_start_in_every_round(server):
    lane = open_lane(f"openai:ttft0-n1@{server.url}", cold=True)
    rounds = [await one_round(lane), await one_round(lane)]
    await lane.close()
    assert [reply.kinds[:4] for reply in rounds] == [["Ready", "Attempt", "Connected", "Sent"]] * 2
    assert server.everything == server.requests


@pytest.mark.parametrize(
    ("limit_s", "timeout"), [(0.2, 600), (600, 1)], ids=["own limit", "shorter time-out"]
)
async def test_a_warm_up_that_hangs_is_abandoned_and_the_new_connection_is_counted(
    monkeypatch, limit_s, timeout
):
    monkeypatch.setattr(http_lane, "WARM_UP_S", limit_s)
    with loopback(
        lambda request, peer: peer.pause() if request.method == "GET" else peer.reply(STOP)
    ) as server:
        reply = await asyncio.wait_for(race(f"openai:m@{server.url}", timeout=timeout), 60)
    assert reply.failure is None
    assert reply.kinds[:4] == ["Ready", "Attempt", "Connected", "Sent"]


async def test_concurrent_requests_are_not_capped_by_a_pool():
    everyone = threading.Barrier(120)

    def answer(_, peer):
        everyone.wait(10)
        peer.reply(WORD + STOP)

    with loopback(answer) as server:
        lane = open_lane(f"openai:m@{server.url}", cold=True)
        replies = await asyncio.gather(*(one_round(lane) for _ in range(everyone.parties)))
        await lane.close()
    assert {(reply.failure, reply.text) for reply in replies} == {(None, "word")}


async def test_a_cancelled_lane_serves_the_next_round():
    answers = iter([writes(STREAM_HEAD + chunk(WORD), "pause"), lambda _, peer: peer.reply(WORD * 3 + STOP)])

    def answer(request, peer):
        return peer.reply({}) if request.method == "GET" else next(answers)(request, peer)

    with loopback(answer) as server:
        lane, reply = open_lane(f"openai:m@{server.url}"), Reply()
        running = asyncio.create_task((await lane.prepare(Request(asking("Hi")), reply.emit))())
        while not (reply.text or running.done()):
            await asyncio.sleep(0.001)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        assert (await one_round(lane)).text == "word" * 3
        await lane.close()


@pytest.mark.parametrize(
    ("script", "tokens", "status", "cause"),
    [
        ("cut20", 20, "truncated", "ended before"),
        ("err20", 20, "error", ERROR_MESSAGE),
        ("stall20", 20, "timeout", "was silent for 1 s"),
    ],
)
async def test_a_fault_after_content_keeps_it_and_is_not_retried(server, script, tokens, status, cause):
    reply = await race(f"openai:ttft0-gap0-{script}@{server.url}", retries=2, timeout=patience(status))
    assert reply.text == TOKEN * tokens
    assert reply.failure.status == status
    assert len(server.requests) == 1
    assert cause in reply.failure.message
    assert reply.failure.advice


async def test_a_megabyte_chunk_with_crlf_and_comments(server):
    reply = await race(f"openai:ttft0-n2-big-crlf-ping@{server.url}")
    assert reply.failure is None
    assert reply.text == TOKEN * (BIG_TOKENS + 1)


@pytest.mark.parametrize(
    ("tail", "status"),
    [
        (b"", "truncated"),
        (b"ff\r\ndata: {", "truncated"),
        (b"zz\r\n", "truncated"),
        (chunk(sse("{oops")), "error"),
    ],
)
async def test_chunks_read_together_with_a_fault_are_kept(monkeypatch, tail, status):
    monkeypatch.setattr(stream, "_CHECK_EVERY_S", 0.05)
    responded, closed = threading.Event(), threading.Event()

    def answer(_, peer):
        peer.write(STREAM_HEAD)
        responded.wait(5)
        peer.write(chunk(WORD) * 3 + tail)
        peer.connection.shutdown(socket.SHUT_WR)
        closed.set()

    reply = Reply()

    def emit(at, event):
        reply.emit(at, event)
        if reply.kinds[-1] == "Responded":
            responded.set()
            closed.wait(5)  # Blocks the event loop until both the data and the close have arrived.

    with loopback(answer) as server:
        lane = open_lane(f"openai:m@{server.url}", cold=True, timeout=5)
        with pytest.raises(LaneError) as caught:
            await (await lane.prepare(Request(asking("Hi")), emit))()
        await lane.close()
    assert reply.text == "word" * 3
    assert caught.value.failure.status == status
    assert len(set(reply.times_of(Text))) == 1
    assert reply.times_of(Responded)[0] < reply.times_of(Text)[0]


async def test_buffered_data_is_read_even_when_aiohttp_has_already_seen_the_disconnect():
    with loopback(writes(STREAM_HEAD + chunk(WORD))) as server:
        transport = Transport(server.url, reuse=False)
        async with await transport.send(server.url, {}, b"{}", lambda *_: None) as response:
            while not response.content.exception():
                await asyncio.sleep(0.001)
            assert (await read_some(response)) == WORD
            assert (await read_some(response)) == b""
        await transport.close()


@pytest.mark.parametrize("then", ["hang_up", "pause"])
async def test_a_disconnect_or_silence_after_the_end_is_not_a_failure(monkeypatch, then):
    monkeypatch.setattr(stream, "USAGE_WAIT_S", 0.1)
    reply = await against(writes(STREAM_HEAD + chunk(WORD + STOP), then))
    assert reply.failure is None
    assert reply.end == "stop"


async def test_an_error_after_the_end_is_a_failure():
    reply = await against(writes(STREAM_HEAD + chunk(STOP + sse({"error": "late"})) + STREAM_END))
    assert reply.failure.message == "late"


async def test_keep_alives_stretch_the_time_out_but_not_for_ever(monkeypatch):
    monkeypatch.setattr(stream, "KEEP_ALIVE_FACTOR", 1.5)

    def answer(_, peer):
        peer.write(STREAM_HEAD)
        while peer.pause(0.01):
            peer.write(chunk(b": busy\n\n"))

    failure = (await against(answer, timeout=0.5)).failure
    assert failure.status == "timeout"
    assert "only keep-alives for 0.75 s" in failure.message


async def test_a_reply_past_the_limit_fails(monkeypatch):
    monkeypatch.setattr(stream, "MAX_REPLY_BYTES", 1_000_000)
    reply = await against(lambda _, peer: peer.reply((b": " + b"x" * 1000 + b"\n") * 1001))
    assert reply.failure.message == "The reply is over the limit of 1 MB."


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        (writes(b""), "error", "closed the connection without answering"),
        (writes(b"", "pause"), "timeout", "did not answer within"),
        (writes(b"SSH-2.0-server\r\n\r\n"), "error", "not valid HTTP"),
        (writes(head(500, {"content-length": 99}) + b"half", "pause"), "error", "HTTP 500: half"),
        (lambda _, peer: peer.reply(b"<h1>Bad &amp; gateway</h1>", 502), "error", "HTTP 502: Bad & gateway"),
        (lambda _, peer: peer.reply(b"", 404), "error", "HTTP 404: Not Found"),
        (lambda _, peer: peer.reply({"error": {"message": "in a 200"}}), "error", "in a 200"),
    ],
)
async def test_each_failure_has_a_cause_and_advice(monkeypatch, answer, status, cause):
    monkeypatch.setattr(stream, "ERROR_BODY_WAIT_S", 0.3)
    failure = (await against(answer, timeout=patience(status))).failure
    assert failure.status == status
    assert cause in failure.message
    assert bool(failure.advice)


async def test_failures_to_connect(monkeypatch):
    with dead_host() as host:
        assert "connection refused" in (await race(f"openai:m@http://{host}")).failure.message

        def no_such_name(*_, **__):
            raise socket.gaierror(socket.EAI_NONAME, "unknown")

        monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
        assert (
            "(DNS)"
            in (await race(f"openai:m@http://{host}".replace("127.0.0.1", "localhost"))).failure.message
        )


async def test_tls_to_a_plain_server():
    async def plain(reader, writer):
        await reader.read(1)
        writer.write(head(400))
        writer.close()

    async with await asyncio.start_server(plain, "127.0.0.1", 0) as server:
        reply = await race(f"openai:m@https://127.0.0.1:{server.sockets[0].getsockname()[1]}", cold=True)
    assert "TLS handshake" in reply.failure.message
    assert "http://" in reply.failure.advice


async def test_a_429_is_retried_after_the_wait_that_it_asks_for(server):
    reply = await race(f"openai:ttft0-n1-busy1@{server.url}", retries=2)
    assert reply.failure is None
    assert reply.of(Retrying) == [Retrying("HTTP 429: slow down", 0.3)]
    assert reply.kinds[2:8] == ["Attempt", "Sent", "Responded", "Retrying", "Attempt", "Sent"]
    assert reply.times_of(Sent)[1] - reply.times_of(Retrying)[0] >= 0.299


@pytest.mark.parametrize(
    ("status", "error", "headers", "attempts"),
    [
        *((status, {}, {}, 3) for status in (408, 409, 429, 500, 529)),
        *((status, {}, {}, 1) for status in (400, 401, 403, 404, 422)),
        (429, {"code": "insufficient_quota"}, {}, 1),
        (500, {}, {"x-should-retry": "false"}, 1),
        (400, {}, {"x-should-retry": "true"}, 3),
        (401, {}, {"x-should-retry": "true"}, 1),
        (429, {}, {"retry-after-ms": 3_600_000}, 1),
        (200, {"type": "overloaded_error"}, {}, 3),
        (200, {"type": "invalid_request_error"}, {}, 1),
    ],
)
async def test_what_is_retried(monkeypatch, status, error, headers, attempts):
    monkeypatch.setattr("streamrace.providers.network.retries.backoff_s", lambda _: 0)
    reply = await against(
        lambda _, peer: peer.reply({"error": {"message": "no"} | error}, status, headers), retries=2
    )
    assert len(reply.of(Attempt)) == attempts
    assert reply.failure.message.endswith("no")


def test_the_wait_that_a_server_asks_for():
    assert requested_wait_s({"retry-after-ms": "0", "retry-after": "9"}, "") == 0
    assert requested_wait_s({"retry-after": "1.5"}, "") == 1.5
    assert requested_wait_s({"retry-after": formatdate(time.time() + 60, usegmt=True)}, "") == pytest.approx(
        60, abs=5
    )
    assert requested_wait_s({}, '{"details": [{"retryDelay": "7s"}]}') == 7
    senseless = ("nan", "inf", "-1", "soon", "Fri, 12 Jan 2026 1:" + "9" * 400)
    assert {requested_wait_s({"retry-after": text}, "") for text in senseless} == {None}


def test_back_off_doubles_with_full_jitter_up_to_a_cap():
    for failures, ceiling in [(1, 0.5), (3, 2), (100, 16)]:
        waits = [backoff_s(failures) for _ in range(500)]
        assert 0 <= min(waits) < ceiling / 4
        assert ceiling * 0.75 < max(waits) <= ceiling


def test_rate_limits_reserve_a_start_time_for_each_request():
    requests, tokens = rate_limit.RateLimiter(2, None), rate_limit.RateLimiter(None, 100)
    assert [requests.reserve(1, at) for at in (0, 1, 2, 3, 4, 500)] == [0, 1, 60, 61, 120, 500]
    assert [tokens.reserve(count, 0) for count in (60, 40, 1, 500, 1)] == [0, 0, 60, 120, 180]


async def test_a_rate_limited_lane_reports_it_and_waits_before_its_attempt(server, monkeypatch):
    monkeypatch.setattr(rate_limit, "WINDOW_S", 0.4)
    lane = open_lane(f"openai:ttft0-n1@{server.url}", {"rpm": 1}, cold=True)
    first, second = await asyncio.gather(one_round(lane), one_round(lane))
    await lane.close()
    assert first.of(Throttled) == []
    assert second.kinds[:3] == ["Ready", "Throttled", "Attempt"]
    assert (
        second.times_of(Attempt)[0] - second.times_of(Throttled)[0] >= second.of(Throttled)[0].wait_s - 0.002
    )


async def test_facts_from_the_headers():
    headers = {
        "apim-request-id": "gate-1",
        "azure-openai-deployment-utilization": "42.5%",
        "anthropic-ratelimit-tokens-remaining": "900",
        "x-ratelimit-remaining-requests": "-1",
    }
    reply = await against(lambda _, peer: peer.reply(STOP, headers=headers))
    facts = {"request_id": "gate-1", "apim_request_id": "gate-1", "utilization_percent": 42.5}
    assert reply.of(Facts) == [Facts(facts | {"tokens_remaining": 900})]


async def test_a_large_request_is_timed_from_its_first_byte_and_says_so(server):
    request = Request(asking("Hi"), attachments=(Attachment("big.png", "image/png", bytes(3_000_000)),))
    reply = await race(f"openai:ttft0-n1@{server.url}", request)
    assert reply.failure is None
    assert len(reply.of(Sent)) == 1
    assert len(reply.of(Connected)) == 1
    assert reply.of(Note) == [Note("Its times include uploading the 4.0 MB request.")]
    assert len(server.requests[0].raw) > 4_000_000
