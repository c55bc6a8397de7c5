"""What a lane can report.

These go to the run file as they are, so their tags and field names are part of its format: add a field
with a default, and never rename or remove one.
"""

from typing import Annotated, Any, Literal

import msgspec

FailureStatus = Literal["error", "timeout", "truncated", "cancelled"]
EndReason = Literal["stop", "length", "tool_call", "filtered"]
Fact = str | int | float
Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**16)]
"""Checked when a run file is read. The parsers let no larger count through."""


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    """The base of every stored event. Each spells out its `tag`, so renaming a class changes no file."""


# Before the start. None of this is timed as latency.


class Progress(Event, frozen=True, tag="progress"):
    """A slow step such as "downloading" or "loading", with its bytes when they are known."""

    stage: str
    done_bytes: int | None = None
    total_bytes: int | None = None


class Ready(Event, frozen=True, tag="ready"):
    label: str = ""
    """How the lane runs, shown after its name: "cpu int8"."""
    device: str | None = None
    """The part of this machine that it occupies: "cpu", "cuda:0"."""
    request: dict[str, Any] | None = None
    """The request as it will be sent, with keys hidden and media left out."""
    dropped: tuple[str, ...] = ()
    """Settings that the lane cannot honour and has left out."""
    speaks: bool = False
    """Its reply will be speech."""


class Connected(Event, frozen=True, tag="connected"):
    """A new connection was opened: DNS, TCP and TLS took this long."""

    ms: float


# One attempt.


class Throttled(Event, frozen=True, tag="throttled"):
    """The user's own per-minute limit holds the request back."""

    wait_s: float


class Attempt(Event, frozen=True, tag="attempt"):
    """An attempt begins. It may fail before anything is sent."""


class Spoke(Event, frozen=True, tag="spoke"):
    """The user's turn is speech, which ends at t0."""

    seconds: float
    levels: bytes
    """Its outline, and none of its sound: a peak from 0 to 255 for every 20 ms."""
    paced: bool = False
    """It starts now and is sent as it is spoken. Otherwise the lane has all of it already."""


class Sent(Event, frozen=True, tag="sent"):
    """The request leaves on an open connection, or the user stops speaking: t0."""


class Responded(Event, frozen=True, tag="responded"):
    http_status: int


class Retrying(Event, frozen=True, tag="retrying"):
    """The attempt failed, and another follows after the wait."""

    cause: str
    wait_s: float


# The reply.


class Content(Event, frozen=True, kw_only=True):
    tokens: Tokens | None = None
    """Set only by a lane that knows the exact count."""
    joined: bool = False
    """It came in the same protocol event as the content before it, so the two are one chunk."""


class Logprob(msgspec.Struct, frozen=True, omit_defaults=True):
    token: str
    logprob: float
    alternatives: tuple[tuple[str, float], ...] = ()


class Text(Content, frozen=True, tag="text"):
    text: str
    logprobs: tuple[Logprob, ...] = ()


class Reasoning(Content, frozen=True, tag="reasoning"):
    text: str
    summary: bool = False
    """The model reasoned more than is shown. With no text, it marks reasoning that is wholly hidden."""


class ToolCall(Content, frozen=True, tag="tool_call"):
    """A piece of call number `index`. The pieces of `arguments` join into JSON."""

    index: int
    name: str = ""
    arguments: str = ""


class Audio(Content, frozen=True, tag="audio"):
    """With `tokens` at 0 it is the reply's text read aloud, and no chunk of the model's own."""

    pcm: bytes
    """Mono, 16-bit little-endian."""
    rate: int


class Embedding(Content, frozen=True, tag="embedding"):
    vector: tuple[float, ...]


class Heard(Event, frozen=True, tag="heard"):
    """A piece of what the lane took the user to have said."""

    text: str


class Stage(Event, frozen=True, tag="stage"):
    """One step of a pipeline has played its part in the wait for the first audio."""

    name: str
    ms: float


class Identified(Event, frozen=True, tag="identified"):
    response_id: str


class Usage(Event, frozen=True, tag="usage"):
    """Running totals: a count that is set replaces the one before it."""

    input_tokens: Tokens | None = None
    """With cache reads and writes."""
    output_tokens: Tokens | None = None
    """With reasoning."""
    reasoning_tokens: Tokens | None = None
    cached_tokens: Tokens | None = None
    cache_write_tokens: Tokens | None = None
    source: Literal["provider", "tokenizer"] = "provider"
    input_audio_tokens: Tokens | None = None
    output_audio_tokens: Tokens | None = None
    cached_audio_tokens: Tokens | None = None


class ServerTimings(Event, frozen=True, tag="server_timings"):
    """What the provider says of its own speed. A time that is set replaces the one before it."""

    queue_ms: float | None = None
    load_ms: float | None = None
    prompt_ms: float | None = None
    first_token_ms: float | None = None
    completion_ms: float | None = None
    total_ms: float | None = None


class Facts(Event, frozen=True, tag="facts"):
    """Anything else worth keeping, such as `request_id` or `memory_mb`. A name ends in its unit."""

    values: dict[str, Fact]


class Note(Event, frozen=True, tag="note"):
    """A sentence that the user should see beside this lane's numbers."""

    text: str


class Cost(Event, frozen=True, tag="cost"):
    usd: float


class End(Event, frozen=True, tag="end"):
    """The protocol's end marker. Usage, or even a failure, may still follow."""

    reason: EndReason = "stop"


class Failure(Event, frozen=True, tag="failure"):
    message: str
    advice: str = ""
    """What the user can do about it."""
    status: FailureStatus = "error"
    code: str | None = None
    """The provider's own name for the error."""

    @property
    def in_words(self) -> str:
        """With the advice. A provider's message may lack its full stop."""
        stop = "." * bool(self.advice and self.message[-1:].isalnum())
        return f"{self.message}{stop} {self.advice}".strip()


LaneEvent = (
    Progress
    | Ready
    | Connected
    | Throttled
    | Attempt
    | Spoke
    | Sent
    | Responded
    | Retrying
    | Text
    | Reasoning
    | ToolCall
    | Audio
    | Embedding
    | Heard
    | Stage
    | Identified
    | Usage
    | ServerTimings
    | Facts
    | Note
    | Cost
    | End
    | Failure
)
