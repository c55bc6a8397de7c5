"""A loopback server that speaks OpenAI Realtime and Gemini Live to a script, and logs what it did when."""

import asyncio
import io
import json
import math
import time
import wave
from array import array
from base64 import b64decode, b64encode
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from streamrace.providers.request import Attachment

RATE = 24_000
END_SILENCE_S = 0.2
WORDS = ["Air", " scatters", " blue."]


def tone(seconds, rate=RATE, silence_s=0.0) -> bytes:
    """A tone as 16-bit PCM. It is a cosine, so that its very first sample is loud."""
    samples = (round(12_000 * math.cos(n * 2 * math.pi * 300 / rate)) for n in range(round(seconds * rate)))
    return bytes(2 * round(silence_s * rate)) + array("h", samples).tobytes()


def recording(pcm=None, rate=RATE) -> Attachment:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(tone(0.3) if pcm is None else pcm)
    return Attachment("question.wav", "audio/wav", file.getvalue())


@dataclass
class Turn:
    """One turn of a conversation. Times are on the lanes' clock (time.perf_counter)."""

    id: str
    ended_at: float
    """When the client committed the turn or, with server-side detection, sent its last voiced sample."""
    heard: bytes
    audio_at: list[float] = field(default_factory=list)


class Call:
    """One WebSocket connection."""

    def __init__(self, server, request, socket):
        self.server, self.request, self.socket = server, request, socket
        self.live = "BidiGenerateContent" in request.path
        self.frames: list[dict] = []
        self.turns: list[Turn] = []
        self._heard, self._voiced_at, self._quiet_s, self._detects = b"", None, 0.0, False

    async def send(self, frame):
        text = json.dumps(frame)
        await (self.socket.send_bytes(text.encode()) if self.live else self.socket.send_str(text))

    async def audio(self, pcm):
        data = b64encode(pcm).decode()
        part = {"inlineData": {"data": data, "mimeType": f"audio/pcm;rate={RATE}"}}
        frame = (
            {"serverContent": {"modelTurn": {"parts": [part]}}} if self.live else self._delta("audio", data)
        )
        self.turns[-1].audio_at.append(time.perf_counter())
        await self.send(frame)

    async def word(self, text):
        live = {"serverContent": {"outputTranscription": {"text": text}}}
        await self.send(live if self.live else self._delta("audio_transcript", text))

    async def finish(self):
        if self.live:
            await self.send({"serverContent": {"generationComplete": True}})
            usage = {"promptTokenCount": 11, "responseTokenCount": 22}
            await self.send({"serverContent": {"turnComplete": True}, "usageMetadata": usage})
        else:
            usage = {"input_tokens": 11, "output_tokens": 22}
            done = {"id": self.turns[-1].id, "status": "completed", "usage": usage}
            await self.send({"type": "response.done", "response": done})

    def _delta(self, part, delta):
        return {"type": f"response.{'' if self.server.beta else 'output_'}{part}.delta", "delta": delta}

    async def serve(self):
        if not self.live:
            session = {"modalities" if self.server.beta else "output_modalities": ["audio"]}
            await self.send({"type": "session.created", "session": session | {"model": "m-dated"}})
        async for message in self.socket:
            at = time.perf_counter()
            if message.type is WSMsgType.TEXT:
                self.frames.append(frame := json.loads(message.data))
                await self._take(frame, message.data, at)

    async def _take(self, frame, text, at):
        given = frame.get("realtimeInput", {})
        if self.server.refuses_efforts and "thinkingConfig" in text:
            await self.socket.close(code=1007, message=b"Thinking level is not supported for this model.")
        elif self.server.refuses_efforts and '"effort"' in text:
            await self.send({"type": "error", "error": {"message": "Unsupported option for this model."}})
        elif "setup" in frame or frame.get("type") == "session.update":
            self._detects = "automaticActivityDetection" not in text if self.live else "server_vad" in text
            await self.send({"setupComplete": {}} if self.live else {"type": "session.updated"})
        elif data := frame.get("audio") or given.get("audio", {}).get("data"):
            await self._listen(b64decode(data), 16_000 if self.live else RATE, at)
        elif (
            frame.get("type") == "response.create"
            or "activityEnd" in given
            or frame.get("clientContent", {}).get("turnComplete")
        ):
            await self._reply(at)

    async def _listen(self, pcm, rate, at):
        self._heard += pcm
        if not self._detects:
            return
        samples = array("h", pcm)
        quiet = next((n for n, sample in enumerate(reversed(samples)) if abs(sample) >= 328), None)
        self._quiet_s = self._quiet_s + len(samples) / rate if quiet is None else quiet / rate
        if quiet is not None:
            self._voiced_at = at - quiet / rate
        if self._voiced_at and self._quiet_s >= END_SILENCE_S:
            await self._reply(self._voiced_at)

    async def _reply(self, ended_at):
        self.turns.append(Turn(f"reply-{len(self.server.turns)}", ended_at, self._heard))
        self._heard, self._voiced_at = b"", None
        await self.server.script(self)


async def short_reply(call):
    await asyncio.sleep(0.02)
    for index, word in enumerate(WORDS):
        await call.word(word)
        await call.audio(tone(0.5, silence_s=0 if index else 0.25))
    await call.finish()


class VoiceServer:
    def __init__(self, script, beta, refusal, refuses_efforts):
        self.refuses_efforts = refuses_efforts
        self.script, self.beta, self.refusal = script, beta, refusal
        self.calls: list[Call] = []
        self.host = ""

    @property
    def turns(self):
        return [turn for call in self.calls for turn in call.turns]

    def lane(self, api, model="m"):
        return f"{'gemini' if api == 'live' else 'openai'}/{api}:{model}@ws://{self.host}/v1"

    async def answer(self, request):
        if self.refusal:
            return self.refusal()
        socket = web.WebSocketResponse(max_msg_size=0, compress=False)
        await socket.prepare(request)
        self.calls.append(call := Call(self, request, socket))
        await call.serve()
        return socket


@asynccontextmanager
async def listening(server):
    runner = web.ServerRunner(web.Server(server.answer, handler_cancellation=True), shutdown_timeout=0.05)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    server.host = f"127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield server
    finally:
        await runner.cleanup()


def voice_server(script=short_reply, beta=False, refusal=None, refuses_efforts=False):
    return listening(VoiceServer(script, beta, refusal, refuses_efforts))
