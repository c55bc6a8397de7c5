"""Base classes for WebSocket protocols: one builds the frames to send, and one parses those received."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

from ...audio.pcm import SAMPLE_BYTES
from ...events import Heard, LaneEvent, Text
from ...request import Effort, Extra, Message, Request
from ...spec import LaneSpec
from ...vendors.endpoint import Endpoint
from .json_fields import Json, as_audio, as_text, malformed
from .parser import Parser

_RATES = range(8_000, 192_001)


class RealtimeMessage(NamedTuple):
    message: Message
    pcm: bytes = b""


class RealtimeEventParser(Parser):
    """Parses one turn. Each call to `feed` takes one whole frame."""

    def __init__(self, report: Callable[[LaneEvent], None], max_tokens: int | None = None) -> None:
        super().__init__(report, "", "", max_tokens)
        self.greeting: Json | None = None
        """The server's initial description of the session, before it is configured."""
        self.configured = False
        self.has_content = False
        self.audio_s = 0.0
        self.frames_to_send: list[Json] = []
        """Responses that the server is waiting for, such as tool results."""
        self._rate: int | None = None

    def messages(self, data: bytes) -> Iterator[Json]:
        yield self.decode(data.decode(errors="replace"))

    def check_for_error(self, message: Json) -> None:
        # The failure of a side task, such as transcribing the user, is not the reply's.
        if message.get("type") in (None, "error"):
            super().check_for_error(message)

    def encoded_audio(self, data: Any, rate: int) -> None:
        if rate not in _RATES or rate != (self._rate or rate):
            raise malformed(f"The server sent audio at an unexpected rate: {rate} Hz.")
        pcm = as_audio(data)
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

    def _add_content(self, characters: int) -> bool:
        self.has_content = True
        return super()._add_content(characters)


class RealtimeProtocol:
    """Builds the frames to send on one WebSocket. It does no I/O."""

    title: ClassVar[str]
    parser: ClassVar[type[RealtimeEventParser]]
    input_rate: ClassVar[int]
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
        self.spec = spec
        self.endpoint = endpoint
        self.paced = paced
        """The server decides when the user has stopped speaking."""

    def url(self) -> str:
        raise NotImplementedError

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

    def begin_speech(self) -> list[Json]:
        return []

    def speech(self, pcm: bytes) -> Json:
        raise NotImplementedError

    def end_speech(self) -> list[Json]:
        raise NotImplementedError


def base64_pcm(pcm: bytes) -> str:
    return b64encode(pcm).decode()


def socket_url(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(scheme=parts.scheme.replace("http", "ws")).geturl()
