"""A server that never stops fails its own lane, and leaves the event loop to the others."""

import asyncio
import json
from itertools import count

import pytest
from commands import lane, load_json, race_json
from dialects import DIALECTS, each_dialect
from flood_server import WORD, endless
from loopback import loopback
from replies import amazon_frame, chat_delta, race, sse
from voice_server import RATE, voice_server

from streamrace.providers.events import Audio, Heard, Text
from streamrace.providers.http import stream
from streamrace.providers.protocols.base import parser, reporter
from streamrace.providers.request import Request, Settings, asking

TEN_TOKENS = Request(asking("Hello"), Settings(max_tokens=10))
FILLER = {
    "blank lines": ("openai", b"\n"),
    "comments": ("openai", b": busy\n\n"),
    "stray lines": ("openai", b"x\n"),
    "unknown events": ("anthropic", b"event: ping\ndata: -\n\n"),
    "blank JSON lines": ("ollama", b"\n"),
    "empty frames": ("bedrock", amazon_frame({}, b"")),
}


@pytest.fixture
def small_bound(monkeypatch):
    """The bound for TEN_TOKENS, with less to parse before it."""
    monkeypatch.setattr(reporter, "RUNAWAY_CHARACTERS", 1000)
    return 1320


async def flooded(answer, provider="openai", request=TEN_TOKENS):
    with loopback(answer) as server:
        return await asyncio.wait_for(race(f"{provider}:m@{server.url}", request, retries=2), 100)


@pytest.mark.parametrize("encoding", [None, "gzip", "deflate"])
@pytest.mark.parametrize("filler", FILLER)
async def test_a_flood_with_no_content_fails_and_is_parsed_in_turns(monkeypatch, filler, encoding):
    monkeypatch.setattr(stream, "_MOST_EMPTY_TURNS", 10)
    feed, fed, most = parser.Parser.feed, [0], [0]

    def next_turn():
        most[0], fed[0] = max(most[0], fed[0]), 0

    def counted_feed(self, data):
        if not fed[0]:
            asyncio.get_running_loop().call_soon(next_turn)
        fed[0] += len(data)
        feed(self, data)

    monkeypatch.setattr(parser.Parser, "feed", counted_feed)
    provider, unit = FILLER[filler]
    reply = await flooded(endless(unit, encoding), provider)
    assert reply.failure.code == "runaway_reply"
    assert "no content" in reply.failure.message
    assert 0 < most[0] < 200_000


@pytest.mark.parametrize("encoding", [None, "gzip"])
@pytest.mark.parametrize(
    ("provider", "status", "cause"),
    [
        ("openai", 200, "over the limit of 16 MB"),
        ("ollama", 200, "over the limit"),
        ("openai", 401, "HTTP 401"),
    ],
)
async def test_one_endless_line_fails(provider, status, cause, encoding):
    assert cause in (await flooded(endless(b"x", encoding, status), provider)).failure.message


@each_dialect()
def test_text_reasoning_and_tool_calls_all_count_towards_the_bound(small_bound, dialect):
    bound, long = 1000 + 32 * 1024, "x" * 5000
    steps = [
        dialect.text(long),
        dialect.thought and dialect.thought(long),
        dialect.call and dialect.call("f", json.dumps({"a": long})),
    ]
    for step in filter(None, steps):
        failure = dialect.parse(*[step] * 7).failure
        assert failure.message.startswith(f"Stopped a runaway reply at {bound:,} characters")
    assert dialect.parse(dialect.text("x" * bound), dialect.end(dialect.stop)).failure is None


@pytest.mark.parametrize("encoding", [None, "gzip"])
@pytest.mark.parametrize(
    "unit",
    [
        WORD,
        sse(chat_delta("stop", content="word")),
        sse(chat_delta(audio={"data": "AAAA" * 600})),
        sse(*({"choices": [], "usage": {"prompt_tokens": n}} for n in (1, 2))),
        sse({}),
    ],
    ids=["text", "text after the end", "audio", "usage", "nothing"],
)
async def test_the_bound_follows_the_cap_and_a_runaway_is_not_retried(small_bound, unit, encoding):
    reply = await flooded(endless(unit, encoding))
    assert reply.failure.code == "runaway_reply"
    assert f"{small_bound:,}" in reply.failure.message
    assert len(reply.events) < 3 * small_bound
    assert reply.kinds.count("Attempt") == 1


def test_only_the_first_chunk_may_pass_the_bound_by_itself():
    dialect = DIALECTS["openai/chat"]
    huge, end = dialect.text("x" * 1_000_000), dialect.end("stop")
    assert dialect.parse(huge, dialect.text("y"), end).failure is None
    assert dialect.parse(huge, huge, end).failure.code == "runaway_reply"


async def test_an_echoed_prompt_is_not_a_runaway(small_bound):
    prompt, dialect = "word " * 1000, DIALECTS["openai/completions"]
    body = sse(*dialect.text("word ") * 1000, *dialect.end("stop"))
    request = Request(raw=prompt, echo="first", settings=TEN_TOKENS.settings)
    reply = await flooded(lambda _, peer: peer.reply(body), "openai/completions", request)
    assert (reply.failure, reply.text) == (None, prompt)


@pytest.mark.parametrize("api", ["realtime", "live"])
@pytest.mark.parametrize("kind", ["words", "audio", "heard", "nothing"])
async def test_a_realtime_runaway_is_stopped(small_bound, api, kind):
    heard = {
        "type": "conversation.item.input_audio_transcription.completed",
        "transcript": "word ",
        "serverContent": {"inputTranscription": {"text": "word "}},
    }

    async def script(call):
        for sent in count():
            if kind in ("heard", "nothing"):
                await call.send(heard if kind == "heard" else {})
            else:
                await (call.word("word ") if kind == "words" else call.audio(bytes(RATE)))
            if sent % 100 == 0:
                await asyncio.sleep(0)

    async with voice_server(script) as server:
        reply = await asyncio.wait_for(race(server.lane(api), TEN_TOKENS), 100)
    assert reply.failure.code == "runaway_reply"
    assert sum(len(event.text) for event in reply.of(Text | Heard)) <= small_bound
    assert len(reply.of(Audio)) / 2 <= small_bound / 200


async def test_a_transcript_that_runs_away_after_the_end_fails_the_turn(small_bound):
    async def script(call):
        await call.word("Hello")
        await call.send({"serverContent": {"generationComplete": True}})
        await call.word("x" * small_bound)

    async with voice_server(script) as server:
        assert (await race(server.lane("live"), TEN_TOKENS)).failure.code == "runaway_reply"


async def test_a_burst_of_frames_is_read_over_many_turns_of_the_loop(monkeypatch):
    feed, turn, turns = parser.Parser.feed, [], []

    def counted_feed(self, data):
        if not turn:
            asyncio.get_running_loop().call_soon(lambda: (turns.append(len(turn)), turn.clear()))
        turn.append(data)
        feed(self, data)

    async def script(call):
        for _ in range(1000):
            await call.word("x")
        await call.finish()

    monkeypatch.setattr(parser.Parser, "feed", counted_feed)
    async with voice_server(script) as server:
        assert (await race(server.lane("realtime"))).text == "x" * 1000
    assert max(turns) <= 64


@pytest.mark.parametrize("cap", [["--max-tokens", 10], []])
def test_a_runaway_cannot_win_even_on_its_first_token(server, cap):
    with loopback(endless(sse(chat_delta(content="word " * 20)))) as flood:
        lanes = lane(flood, "m"), lane(server, "ttft200-n5")
        report, status = race_json(*lanes, "-p", "Go", "--metric", "ttft_ms", *cap)
    runaway, healthy = report["results"]
    assert f"at {100_320 if cap else 132_768:,} characters" in runaway["error"]
    assert (status, runaway["status"], healthy["status"]) == (1, "error", "ok")
    assert report["verdict"]["winner"].endswith("ttft200-n5")


def test_a_load_test_counts_each_runaway_as_a_failure():
    with loopback(endless(sse(chat_delta(content="word " * 200)))) as flood:
        report, status = load_json(lane(flood, "m"), "-p", "Go", "--concurrency", 2, "--requests", 4)
    assert status == 1
    assert ["runaway" in result["error"] for result in report["results"]] == [True] * 4
