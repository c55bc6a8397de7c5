"""Base classes for WebSocket protocols: one builds the frames to send, and one parses those received."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, NamedTuple
from urllib.parse import urlsplit

from ...audio.encoding import Encoding
from ...audio.pcm import SAMPLE_BYTES
from ...events import Heard, Text, Usage
from ...request import Effort, Extra, Message, Request
from ...spec import LaneSpec
from ...vendors.endpoint import Endpoint
from .audio_formats import PCM, RATES
from .json_fields import Json, as_audio, as_text, malformed
from .parser import Parser
from .reporter import Report

Phase = Literal["talking", "configured", "given_results", "delegating", "hung_up"]


class RealtimeMessage(NamedTuple):
    message: Message
    pcm: bytes = b""


class RealtimeEventParser(Parser):
    """Parses one turn. Each call to `feed` takes one whole frame."""

    def __init__(self, report: Report, max_tokens: int | None = None) -> None:
        super().__init__(report, "", "", max_tokens)
        self.greeting: Json | None = None
        """The server's initial description of the session, before it is configured."""
        self.phase: Phase = "talking"
        """With "given_results" from tools, it has yet to begin the answer. It may be "delegating" that."""
        self.audio_s = 0.0
        self.encoding = PCM
        self.item_id = ""
        """The server's name for the reply's audio."""
        self.false_starts = 0
        """How often the server took a pause for the end of the turn, and then heard more in time."""
        self.stop_playing = False
        """The server has just heard the caller."""
        self.may_be_cut = False
        """The caller is cutting in, so a reply that is cancelled has not failed."""
        self.billed_s = 0.0
        """The whole session's seconds so far, where it is billed by them."""
        self._rate: int | None = None

    @property
    def working(self) -> bool:
        return self.phase in ("given_results", "delegating")

    def bill(self, seconds: float) -> Usage | None:
        """The turn's usage, given its part of `billed_s`."""

    def messages(self, data: bytes) -> Iterator[Json]:
        yield self.decode(data.decode(errors="replace"))

    def check_for_error(self, message: Json) -> None:
        # The failure of a side task, such as transcribing the user, is not the reply's.
        if message.get("type") in (None, "error"):
            super().check_for_error(message)

    def encoded_audio(self, data: Any, rate: int) -> None:
        if rate not in RATES or rate != (self._rate or rate):
            raise malformed(f"The server sent audio at an unexpected rate: {rate} Hz.")
        pcm = self.encoding.decode(as_audio(data))
        self._rate = rate
        self.audio_s += len(pcm) / SAMPLE_BYTES / rate
        self.audio(pcm, rate)

    def heard(self, value: Any) -> None:
        if text := as_text(value):
            self.aside(Heard, text)

    def aside(self, kind: type[Heard | Text], text: str) -> None:
        """Reports a transcript without reopening a reply that has ended."""
        self.written += len(text)
        if self.written > self.runaway_at:
            raise self._runaway("characters")
        if text := self._halves.join(kind, text):
            self.report(kind(text))


class RealtimeProtocol:
    """Builds the frames to send on one WebSocket. It does no I/O."""

    title: ClassVar[str]
    parser: ClassVar[type[RealtimeEventParser]]
    input: Encoding = PCM
    output: Encoding = PCM
    marks_turns: ClassVar[bool] = True
    """Otherwise audio flows both ways for as long as the session lasts."""
    goodbye: ClassVar[tuple[Json, ...]] = ()
    """The frames that end a session which is billed while it is open."""
    transcript_lag_s: ClassVar[float] = 0
    """How long a transcript may trail the end of its turn."""
    models_route: ClassVar[str] = "/models"
    headers: ClassVar[Mapping[str, str]] = {}
    """Sent when listing the models, which is done over HTTP."""
    greets: ClassVar[bool] = False
    """The server sends the first frame."""
    reports_cap: ClassVar[bool] = True
    """The server says so when the token cap cuts a reply."""
    settings: tuple[str, ...]
    """The supported settings."""
    efforts: ClassVar[tuple[Effort, ...]]
    """The efforts to choose from, for a model that is not known by its name."""
    extras: ClassVar[tuple[Extra, ...]] = ()
    served_model: str | None = None
    """The model that the server's first frame names. The replies name none."""

    def __init__(self, spec: LaneSpec, endpoint: Endpoint, paced: bool) -> None:
        self.spec, self.options = spec, spec.entry.options
        self.extra_body = self.options.extra_body or {}
        self.endpoint = endpoint
        self.paced = paced or not self.marks_turns
        """The server decides when the user has stopped speaking."""
        self.start()

    def start(self) -> None:
        """Sets up the protocol's own state."""

    def new_parser(self, report: Report, cap: int | None = None) -> RealtimeEventParser:
        parser = self.parser(report, cap)
        parser.encoding = self.output
        return parser

    def encoded(self, pcm: bytes) -> str:
        return b64encode(self.input.encode(pcm)).decode()

    def url(self) -> str:
        raise NotImplementedError

    def url_of(self, route: str) -> str:
        """The user's address may end in the route already."""
        base = urlsplit(self.endpoint.base_url)
        base = base._replace(path=base.path.removesuffix(route))
        return socket_url(replace(self.endpoint, base_url=base.geturl()).url(route))

    def adapt_to(self, greeting: Json) -> None:
        """Adapts to the protocol version that the server's first frame shows."""

    def configure(self, request: Request) -> Json:
        raise NotImplementedError

    def add_messages(self, messages: Sequence[RealtimeMessage]) -> list[Json]:
        """Frames that add messages to the conversation without requesting a reply."""
        raise NotImplementedError

    def ask(self, message: Message) -> list[Json]:
        """Frames that add the last message and request a reply."""
        raise NotImplementedError

    def results(self, results: Sequence[Message]) -> list[Json]:
        """Frames that answer the lane's calls, and let it go on."""
        raise NotImplementedError

    def truncate(self, reply: RealtimeEventParser, played_s: float) -> list[Json]:
        """Frames that tell the server how much of a reply the caller heard."""
        return []

    def begin_speech(self) -> list[Json]:
        return []

    def speech(self, pcm: bytes) -> Json:
        raise NotImplementedError

    def end_speech(self) -> list[Json]:
        return []


def socket_url(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(scheme=parts.scheme.replace("http", "ws")).geturl()
