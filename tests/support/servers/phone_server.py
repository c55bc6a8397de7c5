"""A loopback server that holds whole calls in Realtime, Gemini Live and GPT-Live, and logs what it did when.

A model's name gives its habits, joined by dashes:

    talks     ignores a caller who cuts in        patient   ignores one who speaks for under 0.4 s
    silent    replies with digital silence        hasty     answers at a pause of 0.1 s
    slow      takes 0.4 s longer to answer        live      makes its audio no faster than it plays
    noisy     has hiss in all its audio           mute      sends no transcript
    stubborn  ignores only the first caller who cuts in
    tools     says "One moment", and looks an order up before it answers
"""

import asyncio
import json
import random
import time
from array import array
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from functools import cache

from aiohttp import WSMsgType, web
from voice_server import listening, tone

from streamrace.providers.audio.encoding import Encoding

APIS = ("realtime", "gemini", "gpt-live")
END_SILENCE_S, THINKS_S, PIECE_S = 0.3, 0.05, 0.1
SAID = "It comes on Friday."
_LOUD = 2000


@cache
def hiss(seconds, rate=24_000, level=104) -> bytes:
    """White noise, by default at -50 dBFS."""
    chance = random.Random(level)
    return array("h", (round(chance.gauss(0, level)) for _ in range(round(seconds * rate)))).tobytes()


def with_hiss(pcm, rate=24_000, level=104) -> bytes:
    noise = array("h", hiss(len(pcm) / 2 / rate, rate, level))
    return array("h", map(sum, zip(array("h", pcm), noise, strict=True))).tobytes()


@cache
def _piece(rate, loud, noisy):
    pcm = tone(PIECE_S, rate) if loud else bytes(2 * round(PIECE_S * rate))
    return with_hiss(pcm, rate) if noisy else pcm


@dataclass
class Speech:
    """One stretch of the caller's, and what came of it. Times are on the lanes' clock."""

    began_at: float
    ended_at: float = 0
    hushed_at: float | None = None
    """When the player was told to stop or, in GPT-Live, when it would play the last sound."""
    answered_at: float | None = None


@dataclass
class Call:
    server: "PhoneServer"
    request: web.BaseRequest
    socket: web.WebSocketResponse
    frames: list = field(default_factory=list)
    speeches: list = field(default_factory=list)
    arrivals: list = field(default_factory=list)
    """For each piece of the caller's audio: when it came, and its seconds."""

    def __post_init__(self):
        path = self.request.path
        self.api = "gemini" if "Bidi" in path else "gpt-live" if path.endswith("/sessions") else "realtime"
        self.model = self.request.query.get("model", "")
        self.input = Encoding("pcm", 16_000 if self.api == "gemini" else 24_000)
        self.output = Encoding("pcm", 24_000)
        self._speaking, self._quiet_s, self._replies, self._pieces_left = None, 0.0, 0, 0
        self._replying, self._plays_until, self._results = None, 0.0, asyncio.Queue()
        self._tasks, self._opened_at = set(), time.perf_counter()

    def has(self, habit):
        return habit in self.model.split("-")

    async def send(self, realtime=None, gemini=None, gpt_live=None):
        if frame := {"realtime": realtime, "gemini": gemini, "gpt-live": gpt_live}[self.api]:
            await self.socket.send_str(json.dumps(frame))

    def spawn(self, work):
        self._tasks.add(task := asyncio.create_task(work))
        return task

    async def serve(self):
        await self.send({"type": "session.created", "session": {"output_modalities": ["audio"]}})
        try:
            async for message in self.socket:
                if message.type is WSMsgType.TEXT:
                    await self._take(json.loads(message.data), time.perf_counter())
        finally:
            for task in self._tasks:
                task.cancel()

    async def _take(self, frame, at):
        kind = frame.get("type")
        if data := frame.get("audio") or frame.get("realtimeInput", {}).get("audio", {}).get("data"):
            if not self.arrivals:
                self.frames.append(frame)
            return await self._listen(self.input.decode(b64decode(data)), at)
        self.frames.append(frame)
        if session := frame.get("setup") or frame.get("session"):
            await self._configure(session)
        elif "toolResponse" in frame or (kind == "response.create" and "call_output" in str(self.frames[-2])):
            self._results.put_nowait(at)
        elif kind == "session.close":
            usage = {"seconds": round(at - self._opened_at, 1)}
            await self.send(gpt_live={"type": "session.closed", "reason": "close_requested", "usage": usage})
        return None

    async def _configure(self, session):
        self.model, audio = session.get("model", self.model).removeprefix("models/"), session.get("audio", {})
        for way in ("input", "output"):
            if given := audio.get("format") or audio.get(way, {}).get("format"):
                setattr(self, way, Encoding(given["type"].removeprefix("audio/"), given.get("rate", 8_000)))
        await self.send({"type": "session.updated"}, {"setupComplete": {}}, {"type": "session.started"})
        if self.api == "gpt-live":
            self.spawn(self._stream_for_ever())

    async def _listen(self, pcm, at):
        samples, rate = array("h", pcm), self.input.rate
        self.arrivals.append((at, seconds := len(samples) / rate))
        if max(samples) < _LOUD:
            self._quiet_s += seconds
            if self._speaking and self._quiet_s >= (0.1 if self.has("hasty") else END_SILENCE_S):
                speech, self._speaking = self._speaking, None
                if not (self.has("patient") and speech.ended_at - speech.began_at < 0.4):
                    self._replying = self.spawn(self._reply(speech, self._replying))
            return
        if not self._speaking:
            first = next(n for n, sample in enumerate(samples) if abs(sample) >= _LOUD)
            self.speeches.append(Speech(at - seconds + first / rate))
        speech = self._speaking = self.speeches[-1]
        self._quiet_s = next(n for n, sample in enumerate(reversed(samples)) if abs(sample) >= _LOUD) / rate
        speech.ended_at = at - self._quiet_s
        talks = self.has("talks") or (self.has("stubborn") and len(self.speeches) == 2)
        if not (speech.hushed_at or talks) and at - speech.began_at > (0.4 if self.has("patient") else 0.1):
            await self._stop(speech)

    async def _stop(self, speech):
        speech.hushed_at = self._plays_until if self.api == "gpt-live" else time.perf_counter()
        is_busy, self._pieces_left = self._replying and not self._replying.done(), 0
        await self.send({"type": "input_audio_buffer.speech_started"})
        if is_busy:
            self._replying.cancel()
            response = {"status": "cancelled", "status_details": {"reason": "turn_detected"}}
            await self.send({"type": "response.done", "response": response}, _content(interrupted=True))
            await self.send(gemini=_content(turnComplete=True))

    async def _reply(self, speech, before):
        if before:
            await asyncio.wait([before])
        await asyncio.sleep(THINKS_S + 0.4 * self.has("slow"))
        if self.has("tools"):
            await self._look_up()
        await self._say(SAID, self.server.reply_s, speech)
        usage = {"input_tokens": 11, "output_tokens": 22}
        done = {"type": "response.done", "response": {"status": "completed", "usage": usage}}
        seconds = {"seconds": round(time.perf_counter() - self._opened_at, 1)}
        await self.send(
            done, _content(generationComplete=True), {"type": "session.usage.updated", "usage": seconds}
        )
        if self.api == "gemini":
            await asyncio.sleep(self._plays_until - time.perf_counter())
            await self.send(gemini=_content(turnComplete=True))

    async def _look_up(self):
        await self.send(
            gpt_live={"type": "session.delegation.created", "delegation": {"target": "responses"}}
        )
        await self._say("One moment.", 0.2)
        arguments = {"order_id": "K-1042"}
        call = {
            "type": "function_call",
            "call_id": "c7",
            "name": "find_order",
            "arguments": json.dumps(arguments),
        }
        await self.send(
            {"type": "response.done", "response": {"status": "completed", "output": [call]}},
            {"toolCall": {"functionCalls": [{"id": "c7", "name": "find_order", "args": arguments}]}},
            _backend("output_item.done", item=call),
        )
        await self.send(gpt_live=_backend("completed"))
        await self._results.get()
        await asyncio.sleep(THINKS_S)
        await self.send(gpt_live=_backend("output_text.delta", delta=SAID))
        await self.send(gpt_live=_backend("completed"))

    async def _say(self, text, seconds, speech=None):
        self._replies += 1
        if not self.has("mute"):
            await self.send(
                {"type": "response.output_audio_transcript.delta", "delta": text},
                _content(outputTranscription={"text": text}),
                {"type": "session.output_transcript.delta", "delta": text},
            )
        self._answering, self._pieces_left = speech, round(seconds / PIECE_S)
        began, sent = time.perf_counter(), 0
        while self._pieces_left:
            if self.api == "gpt-live":
                await asyncio.sleep(0.01)
                continue
            await self._send_piece()
            sent += 1
            if self.has("live"):
                await asyncio.sleep(began + (sent - 0.5) * PIECE_S - time.perf_counter())

    async def _stream_for_ever(self):
        due = time.perf_counter()
        while True:
            await self._send_piece()
            await asyncio.sleep((due := due + PIECE_S) - time.perf_counter())

    async def _send_piece(self):
        is_loud, at = self._pieces_left > 0, time.perf_counter()
        pcm = _piece(self.output.rate, is_loud and not self.has("silent"), self.has("noisy"))
        data = b64encode(self.output.encode(pcm)).decode()
        if is_loud:
            self._pieces_left -= 1
            if self._answering and not self._answering.answered_at:
                self._answering.answered_at = self._plays_until = at
            self._plays_until = max(self._plays_until, at) + PIECE_S
        await self.send(
            {"type": "response.output_audio.delta", "item_id": f"item{self._replies}", "delta": data},
            _content(
                modelTurn={"parts": [{"inlineData": {"data": data, "mimeType": "audio/pcm;rate=24000"}}]}
            ),
            {"type": "session.output_audio.delta", "delta": data},
        )


def _content(**fields):
    return {"serverContent": fields}


def _backend(kind, **fields):
    return {"type": "response.event", "event": {"type": f"response.{kind}", **fields}}


class PhoneServer:
    def __init__(self, reply_s):
        self.reply_s, self.calls, self.host = reply_s, [], ""

    def lane(self, api, model="m", **options):
        prefix = {"realtime": "openai/realtime", "gemini": "gemini/live", "gpt-live": "openai/live"}[api]
        if api == "gpt-live" and "tools" in model:
            options["extra_body"] = {"delegation": {"responses": {"model": "backend"}}}
        return {"name": f"{api} {model}", "lane": f"{prefix}:{model}@ws://{self.host}/v1", **options}

    def calls_of(self, api, model="m"):
        return [call for call in self.calls if (call.api, call.model) == (api, model)]

    async def answer(self, request):
        socket = web.WebSocketResponse(max_msg_size=0, compress=False)
        await socket.prepare(request)
        self.calls.append(call := Call(self, request, socket))
        await call.serve()
        return socket


def phone_server(reply_s=0.3):
    return listening(PhoneServer(reply_s))
