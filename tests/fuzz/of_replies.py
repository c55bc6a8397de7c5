"""Fuzz targets for the replies of servers and local models."""

import contextlib
import json
from functools import partial
from zlib import crc32

from readings import report_of
from replies import amazon_events, json_lines
from scripted import SENT, header_of, records_of, run_of
from scripted import reply as scripted_reply
from test_parsers import EVERY, body_of

from streamrace.local.text.reply_parser import ReplyParser
from streamrace.local.voice.clauses import ClauseSplitter
from streamrace.providers.errors import LaneError
from streamrace.providers.events import Carried, Sent
from streamrace.providers.http.response_headers import header_facts
from streamrace.providers.network.retries import requested_wait_s
from streamrace.providers.protocols.base.error_replies import stream_failure
from streamrace.providers.protocols.base.json_fields import try_json
from streamrace.providers.protocols.gemini_live import LiveParser
from streamrace.providers.protocols.openai_live import GptLive
from streamrace.providers.protocols.openai_realtime import RealtimeParser
from streamrace.providers.protocols.registry import http_protocols
from streamrace.providers.realtime.reply import UnmarkedReply
from streamrace.providers.request import Request, Tool
from streamrace.providers.resolve.lanes import resolve_lanes
from streamrace.providers.spec import LaneEntry
from streamrace.race.records import LaneFinished, encode_line, record_decoder
from streamrace.race.runs.race_run import RaceRun
from streamrace.race.runs.run_file import fold
from streamrace.render.race_frame import RaceFrame
from streamrace.render.view import View, ViewOptions

PROTOCOLS = http_protocols()
(GPT_LIVE_LANE,) = resolve_lanes([LaneEntry("openai/live:m@http://127.0.0.1:9")])


def show(run):
    report = report_of(run).to_json()
    json.loads(report, parse_constant=lambda name: 1 / 0)
    # Drawing is slow, so only a sample is drawn.
    if crc32(report.encode()) % 20 == 0:
        RaceFrame().draw(View(run, run.last_at, ViewOptions()), 80, 24)


def reply(open_parser, pieces):
    events = []
    parser = open_parser(events.append)
    try:
        for piece in pieces:
            parser.feed(piece)
        parser.finish()
    except LaneError as error:
        events.append(error.failure)
    record(events)


def record(events):
    timed = [*SENT, *((n / 100, event) for n, event in enumerate([*events, LaneFinished()], start=1))]
    show(
        fold(
            RaceRun(header_of(["one"])), [record_decoder.decode(encode_line(r)) for r in records_of([timed])]
        )
    )


def http(key, data):
    kind = "application/json" if data[:1] in b"[{" else "text/event-stream"
    reply(
        lambda report: PROTOCOLS[key].parser(report, "m", kind),
        [data[: len(data) // 3], data[len(data) // 3 :]],
    )


def gpt_live(data):
    """It marks no end, so its reply is found in its audio. A turn is billed for the seconds that it added."""
    events, protocol = [], GptLive(GPT_LIVE_LANE, None, paced=True)
    turn = UnmarkedReply(protocol, Request(in_task=True), 0, lambda _, event: events.append(event))
    try:
        for at, frame in enumerate(data.splitlines()):
            turn.read(at, frame)
        turn.finish()
    except LaneError as error:
        events.append(error.failure)
    usage = turn.parser.bill(turn.parser.billed_s - 1)
    assert usage.session_seconds >= 0
    record([*(event for event in events if not isinstance(event, Sent | Carried)), usage])


def inside_amazon_frames(data):
    """Wraps the input in valid frames, because their checksums would reject almost every mutation."""
    with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError):
        data = amazon_events(*map(json.loads, data.splitlines()))
    http(("bedrock", "chat"), data)


def refusal(data):
    head, _, body = data.decode(errors="replace").partition("\n\n")
    headers = dict(line.partition(": ")[::2] for line in head.splitlines())
    json.dumps([header_facts(headers), requested_wait_s(headers, body)], allow_nan=False)
    encode_line(stream_failure(try_json(body) or body))


def local_reply(data):
    words, parser, clauses = (
        data.decode(errors="replace"),
        ReplyParser(("STOP",), [Tool("f")]),
        ClauseSplitter(),
    )
    for start in range(0, len(words), 3):
        parser.feed(words[start : start + 3])
        clauses.feed(words[start : start + 3])
    parser.finish()
    clauses.finish()


def answer(data):
    """Any text must be drawn to the exact size of the screen."""
    run = run_of([scripted_reply(texts=data.decode(errors="replace").splitlines(keepends=True) or [""])])
    frame = RaceFrame().draw(View(run, run.last_at, ViewOptions()), 60, 20)
    assert [sum(segment.cell_length for segment in line) for line in frame] == [60] * 20


SPEECH = "AAD/f/9/AAA="
REALTIME = json_lines(
    {"type": "session.created", "session": {}},
    {"type": "response.output_audio.delta", "delta": SPEECH},
    {"type": "response.output_audio_transcript.delta", "delta": "Hi"},
    {"type": "response.function_call_arguments.delta", "delta": "{}", "call_id": "1"},
    {"type": "rate_limits.updated", "rate_limits": [{"name": "tokens", "remaining": 1}]},
    {
        "type": "response.done",
        "response": {"status": "completed", "output": [], "usage": {"output_tokens": 2}},
    },
)
LIVE = json_lines(
    {"setupComplete": {}},
    {
        "serverContent": {
            "modelTurn": {"parts": [{"inlineData": {"mimeType": "audio/pcm;rate=24000", "data": SPEECH}}]}
        }
    },
    {"toolCall": {"functionCalls": [{"id": "1", "name": "f", "args": {}}]}},
    {
        "serverContent": {"outputTranscription": {"text": "Hi"}, "turnComplete": True},
        "usageMetadata": {"responseTokenCount": 2},
    },
)
CALL = {"type": "function_call", "name": "f", "arguments": "{}", "call_id": "1"}
BACKEND = (
    {"type": "response.output_text.delta", "delta": "Hi"},
    {"type": "response.incomplete", "response": {"usage": {"input_tokens": 2, "output_tokens": 1}}},
    {"type": "response.output_item.done", "item": CALL},
    {"type": "response.completed", "response": {"usage": {"input_tokens": 2}, "error": "response.failed"}},
)
GPT_LIVE = json_lines(
    {"type": "session.started"},
    {"type": "session.input_transcript.delta", "delta": "Hi?"},
    {"type": "session.output_audio.delta", "delta": SPEECH},
    {"type": "session.output_audio.delta", "delta": "ACAA4AAg" * 170},
    {"type": "session.output_transcript.delta", "delta": "Hi"},
    {"type": "session.usage.updated", "usage": {"seconds": 1}},
    {"type": "session.delegation.created", "delegation": {"target": "responses"}},
    *({"type": "response.event", "event": event} for event in BACKEND),
    {"type": "session.closed", "reason": "expired", "usage": {"seconds": 1.5}},
)
REFUSAL = b"""retry-after: Fri, 02 Jan 2026 03:04:05 GMT
retry-after-ms: 300
x-ratelimit-remaining-tokens: 5.5
server-timing: gfet4t7; dur=12

{"error": {"message": "no", "code": 503, "type": "x", "details": [{"retryDelay": "1.5s"}]}}"""
LOCAL_REPLY = b'<think>a</think>Dr. B, then.<tool_call>{"name": "f", "arguments": {}}</tool_call>'
ANSWER = "# A\n> 1. *b* `c`\n\n| 競 | 🏁 |\n|-|-|\n| é | ~~f~~ |\n```json\n[1]\n```\n".encode()

TARGETS = {"/".join(key): (partial(http, key), body_of(key)) for key in PROTOCOLS} | {
    "bedrock/events": (inside_amazon_frames, json_lines(*EVERY["bedrock", "chat"][1])),
    "realtime": (lambda data: reply(RealtimeParser, data.splitlines()), REALTIME),
    "live": (lambda data: reply(LiveParser, data.splitlines()), LIVE),
    "gpt-live": (gpt_live, GPT_LIVE),
    "refusal": (refusal, REFUSAL),
    "local-reply": (local_reply, LOCAL_REPLY),
    "answer": (answer, ANSWER),
}
