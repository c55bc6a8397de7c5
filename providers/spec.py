"""Serialisable descriptions of a lane. They name key variables, but never contain the keys."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from .protocols.registry import WEBSOCKET_APIS
from .request import Settings

PIPELINE = "voice"
THIS_MACHINE = "machine"
Precision = Literal["int8", "fp32", "bf16", "fp16"]
PerMillion = Annotated[float, Meta(ge=0)]


class Price(msgspec.Struct, frozen=True, omit_defaults=True):
    """US dollars per million tokens."""

    input: PerMillion
    output: PerMillion
    cached: PerMillion | None = None
    """For tokens read from the cache. Like `cache_write`, it defaults to the input price."""
    cache_write: PerMillion | None = None
    per_minute: PerMillion | None = None
    """Dollars for a minute of a call that is billed by its length."""


class LaneOptions(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Per-lane options from a race file or `--set`, other than generation settings."""

    name: Annotated[str, Meta(min_length=1, max_length=80)] | None = None
    key_env: str | None = None
    """The name of the variable that holds this lane's key."""
    headers: dict[str, str] | None = None
    extra_body: dict[str, Any] | None = None
    rpm: Annotated[int, Meta(ge=1)] | None = None
    tpm: Annotated[int, Meta(ge=1)] | None = None
    price: Price | None = None
    device: str | None = None
    precision: Precision | None = None
    trust_remote_code: bool = False
    voice: Annotated[str, Meta(min_length=1)] | None = None
    """A provider's name for a voice or, in a pipeline, a Piper voice's name or file."""
    whisper: Annotated[str, Meta(min_length=1)] | None = None
    """The speech recognition model of a voice pipeline."""
    reply: Literal["speech", "text"] | None = None
    """The output modality of a realtime or live lane."""
    audio_format: Literal["pcm", "pcmu", "pcma"] | None = None
    language: Annotated[str, Meta(min_length=2, max_length=40)] | None = None
    """The caller's, for a pipeline's Whisper, which otherwise guesses it."""


class LaneEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    """A lane as the user wrote it."""

    lane: str
    """provider[/api]:model[@URL], or a bare model name."""
    options: LaneOptions = LaneOptions()
    settings: Settings = Settings()
    """Overrides of the race's settings."""


class LaneSpec(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A parsed and validated lane, with a name that is unique in its race."""

    entry: LaneEntry
    name: str
    provider: str
    model: str
    api: str | None = None
    url: str | None = None
    vendor_row: dict[str, Any] | None = None
    """The user's own row for this provider, from their config file."""
    machine: str | None = None
    """For a server that people run themselves, its host, or THIS_MACHINE."""
    pipeline: bool = False
    """The text lane that the other fields describe is wrapped in local speech recognition and synthesis."""
    always_listens: bool = False
    """It marks no turns, as GPT-Live does, so it takes only speech, at its own pace."""

    @property
    def uses_websocket(self) -> bool:
        return self.api in WEBSOCKET_APIS

    @property
    def is_voice(self) -> bool:
        """Whether it is a voice lane, which decodes a recording instead of passing the file on."""
        return self.pipeline or self.uses_websocket

    @property
    def speaks(self) -> bool:
        return self.is_voice and self.entry.options.reply != "text"

    @property
    def simulated(self) -> bool:
        return self.provider == "fake"

    @property
    def local(self) -> bool:
        return self.provider == "local"
