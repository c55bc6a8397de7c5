"""Drives parsers and lanes, and collects their events into a Reply."""

import json
import random
import struct
from dataclasses import dataclass, field
from itertools import pairwise
from zlib import crc32

from msgspec.structs import asdict, replace

from streamrace.providers import events
from streamrace.providers.errors import LaneError
from streamrace.providers.events import Failure
from streamrace.providers.lane import Conditions
from streamrace.providers.request import CallTurn, Message, Request, asking
from streamrace.providers.resolve.lanes import resolve_lanes
from streamrace.providers.spec import LaneEntry, LaneOptions
from streamrace.providers.steps import reply_as_message
from streamrace.race.engine.lane_pool import open_remote_lane


@dataclass
class Reply:
    events: list = field(default_factory=list)
    failure: Failure | None = None
    times: list[float] = field(default_factory=list, compare=False)

    def emit(self, at, event):
        self.times.append(at)
        self.events.append(event)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def one(self, kind):
        (event,) = self.of(kind)
        return event

    def times_of(self, kind):
        return [at for at, event in zip(self.times, self.events, strict=True) if isinstance(event, kind)]

    @property
    def kinds(self):
        return [type(event).__name__ for event in self.events]

    @property
    def text(self):
        return "".join(event.text for event in self.of(events.Text))

    @property
    def reasoning(self):
        return "".join(event.text for event in self.of(events.Reasoning))

    @property
    def tool_calls(self):
        pieces = self.of(events.ToolCall)
        calls = [[p for p in pieces if p.index == index] for index in range(len({p.index for p in pieces}))]
        return [
            {
                "name": "".join(p.name for p in call),
                "arguments": json.loads("".join(p.arguments for p in call) or "{}"),
            }
            for call in calls
        ]

    @property
    def usage(self):
        counts = [asdict(event) for event in self.of(events.Usage)]
        return events.Usage(**{k: v for count in counts for k, v in count.items() if v is not None})

    @property
    def end(self):
        return self.one(events.End).reason

    @property
    def facts(self):
        return {name: value for event in self.of(events.Facts) for name, value in event.values.items()}


def ignore(at, event):
    """An Emit callback that discards its events."""


def parse(protocol, pieces, model="model", content_type="text/event-stream") -> Reply:
    reply = Reply()
    parser = protocol.parser(reply.events.append, model, content_type)
    try:
        for piece in pieces:
            parser.feed(piece)
        parser.finish()
    except LaneError as error:
        reply.failure = error.failure
    return reply


def parse_every_way(protocol, body: bytes, **details) -> Reply:
    """Parses a body whole, byte by byte and split at random points, and checks that the results agree."""
    whole = parse(protocol, [body], **details)
    assert parse(protocol, (body[i : i + 1] for i in range(len(body))), **details) == whole
    for seed in range(5):
        cuts = random.Random(seed).sample(range(len(body)), len(body) // (7 * (seed + 1) ** 2))
        assert parse(protocol, cut_at(body, cuts), **details) == whole
    return whole


def cut_at(body: bytes, cuts) -> list[bytes]:
    return [body[start:end] for start, end in pairwise([0, *sorted(cuts), len(body)])]


def sse(*messages) -> bytes:
    texts = (m if isinstance(m, str) else json.dumps(m, ensure_ascii=False) for m in messages)
    return "".join(f"data: {text}\n\n" for text in texts).encode()


def json_lines(*messages) -> bytes:
    return "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in messages).encode()


def chat_delta(finish_reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def amazon_frame(headers: dict[str, str], payload: bytes, raw_headers=b"") -> bytes:
    packed = raw_headers + b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value.encode())) + value.encode()
        for name, value in headers.items()
    )
    lengths = struct.pack(">II", 16 + len(packed) + len(payload), len(packed))
    frame = lengths + crc32(lengths).to_bytes(4) + packed + payload
    return frame + crc32(frame).to_bytes(4)


def amazon_events(*messages) -> bytes:
    """Encodes (event type, body) pairs as an AWS event stream."""
    return b"".join(
        amazon_frame({":message-type": "event", ":event-type": kind}, json.dumps(body).encode())
        for kind, body in messages
    )


def open_lane(lane: str, options=None, rows=None, adapt=False, **conditions):
    (spec,) = resolve_lanes([LaneEntry(lane, LaneOptions(**options or {}))], rows or {})
    return open_remote_lane(spec, Conditions(**{"retries": 0, "timeout": 10} | conditions), adapt=adapt)


async def with_results(lane, request):
    """A task of two steps on a voice lane, in which every call gets a result."""
    reply, request = Reply(), replace(request, in_task=True, call=CallTurn("task"))
    await (await lane.prepare(request, reply.emit))()
    said = reply_as_message(reply.events)
    results = (Message("tool", "Done.", call_id=call.id, name=call.name) for call in said.calls)
    await (await lane.prepare(replace(request, messages=(*request.messages, said, *results)), reply.emit))()
    await lane.close()
    return reply


async def one_round(lane, request=None) -> Reply:
    reply = Reply()
    try:
        await lane.load(reply.emit)
        launch = await lane.prepare(request or Request(asking("Hello")), reply.emit)
        await launch()
    except LaneError as error:
        reply.failure = error.failure
    return reply


async def race(lane: str, request=None, options=None, rows=None, **conditions) -> Reply:
    opened = open_lane(lane, options, rows, **conditions)
    try:
        return await one_round(opened, request)
    finally:
        await opened.close()
