"""Replies that are read ahead and parsed in batches, as in a load test."""

import asyncio
import gc
import select
import socket
import struct
import sys
import threading
import time
from itertools import pairwise

import pytest
from commands import wait_for
from loopback import STREAM_END, STREAM_HEAD, chunk, loopback
from replies import Reply, chat_delta, one_round, open_lane, race, sse

from streamrace.providers.events import Connected, Text
from streamrace.providers.http.stream import HttpStream
from streamrace.providers.lane import now
from streamrace.providers.network import read_ahead
from streamrace.providers.request import Request, asking

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux reads ahead")

WORDS = [f" {number}" for number in range(6)]
CHUNKS = [chunk(sse(chat_delta(content=word))) for word in WORDS]
ENDING = chunk(sse(chat_delta("stop")) + b"data: [DONE]\n\n") + STREAM_END


@pytest.fixture
def run(monkeypatch):
    """Runs a coroutine in the engine's kind of loop, where a batch would wait for a minute."""
    monkeypatch.setattr(read_ahead, "_selector", None)
    monkeypatch.setattr(read_ahead, "parsing_delay_s", lambda streams: 60)
    with asyncio.Runner(loop_factory=read_ahead.new_event_loop) as runner:
        read_ahead.parse_in_batches(True)
        yield lambda work: runner.run(asyncio.wait_for(work, 20))
    assert read_ahead._selector.streams == {}


def all_is_read():
    streams = list(read_ahead._selector.streams.values())
    return streams and not select.select(streams, [], [], 0)[0]


def sending(*pieces, then=lambda peer: None, gap_s=0):
    """Writes each piece once the one before has been read, so that no pause of the client merges two."""

    def answer(request, peer):
        if request.method != "POST":
            return peer.reply({})
        peer.write(STREAM_HEAD)
        for piece in pieces:
            peer.pause(gap_s)
            wait_for(all_is_read, 10)
            request.sent_at.append(now())
            peer.write(piece)
        then(peer)

    return loopback(answer)


def test_chunks_are_parsed_together_at_the_end_and_keep_their_own_times(run):
    async def ask(url):
        lane, reply, parsed_at = open_lane(f"openai:m@{url}"), Reply(), []

        def emit(at, event):
            parsed_at.extend([now()] if isinstance(event, Text) else [])
            reply.emit(at, event)

        await (await lane.prepare(Request(asking("Go")), emit))()
        again = await one_round(lane)
        await lane.close()
        return reply, parsed_at, again

    with sending(*CHUNKS, ENDING) as server:
        reply, parsed_at, again = run(ask(server.url))
    sent, stamps = server.requests[0].sent_at, reply.times_of(Text)
    assert reply.text == again.text == "".join(WORDS)
    assert parsed_at[-2] > sent[-1]
    assert all(sent[n] - 0.001 < stamp < sent[n + 1] for n, stamp in enumerate(stamps))
    assert again.of(Connected) == []


def test_a_busy_turn_of_the_loop_does_not_merge_chunks(run):
    async def ask(server):
        racing = asyncio.create_task(race(f"openai:m@{server.url}"))
        while not read_ahead._selector.streams:
            await asyncio.sleep(0.001)
        while len(server.requests[0].sent_at) <= len(CHUNKS):
            time.sleep(0.001)
            read_ahead.keep_reading()
        return await racing

    with sending(*CHUNKS, ENDING) as server:
        assert len(set(run(ask(server)).times_of(Text))) == len(WORDS)


def test_reads_that_hold_only_framing_are_passed_over(run):
    body = b"".join([*CHUNKS[:2], ENDING])
    cuts = [0, 1, 4, 9, len(CHUNKS[0]) - 2, len(CHUNKS[0]) + 2, len(body) - len(STREAM_END), len(body)]
    with sending(*(body[start:end] for start, end in pairwise(cuts))) as server:
        reply = run(race(f"openai:m@{server.url}"))
    assert (reply.text, reply.failure) == (" 0 1", None)


def reset(peer):
    wait_for(all_is_read, 10)
    peer.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.rfile.close()
    peer.connection.close()
    peer.hang_up()


@pytest.mark.parametrize("drop", [lambda peer: peer.hang_up(), reset], ids=["closed", "reset"])
def test_a_dropped_stream_fails_at_once_and_keeps_its_chunks(run, drop):
    with sending(*CHUNKS, then=drop) as server:
        reply = run(race(f"openai:m@{server.url}"))
    assert (reply.text, reply.failure.status) == ("".join(WORDS), "truncated")


def test_waiting_for_a_batch_is_no_time_out_but_a_stall_is(run, monkeypatch):
    monkeypatch.setattr(read_ahead, "parsing_delay_s", lambda streams: 1)
    with sending(*CHUNKS * 3, then=lambda peer: peer.pause(), gap_s=0.05) as server:
        reply = run(race(f"openai:m@{server.url}", timeout=0.5))
    assert (reply.text, reply.failure.status) == ("".join(WORDS) * 3, "timeout")


def test_bytes_after_a_reply_never_reach_the_next(run):
    sent = threading.Event()

    async def ask(url):
        lane = open_lane(f"openai:m@{url}")
        first = asyncio.create_task(one_round(lane))
        while not read_ahead._selector.streams:
            await asyncio.sleep(0.001)
        while not sent.wait(0.003):
            read_ahead.keep_reading()
        replies = [await first, await one_round(lane)]
        await lane.close()
        return replies

    def add_junk_once(peer):
        if not sent.is_set():
            wait_for(all_is_read, 10)
            peer.write(b"junk")
            wait_for(all_is_read, 10)
            sent.set()

    with sending(CHUNKS[0], ENDING, then=add_junk_once) as server:
        assert [(reply.text, reply.failure) for reply in run(ask(server.url))] == [(" 0", None)] * 2


def test_a_reply_is_freed_with_no_garbage_collection(run):
    gc.collect()
    gc.disable()
    try:
        with sending(CHUNKS[0], ENDING) as server:
            assert run(race(f"openai:m@{server.url}")).text == " 0"
        assert not any(type(each) is HttpStream for each in gc.get_objects())
    finally:
        gc.enable()
