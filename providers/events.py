"""The events that a lane emits.

All but `Carried` are written to the run file unchanged, so their tags and field names are part of its
format. Give a new field a default, and never rename or remove one.
"""

from typing import Annotated, Any, Literal

import msgspec

FailureStatus = Literal["error", "timeout", "truncated", "cancelled"]
EndReason = Literal["stop", "length", "tool_call", "filtered", "interrupted"]
Fact = str | int | float
Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**16)]
"""A token count. The bounds are checked when a run file is read; parsers never emit a larger count."""


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    """The base of every stored event. Each has an explicit `tag`, so a class can be renamed safely."""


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
    """The local device that it runs on: "cpu", "cuda:0"."""
    request: dict[str, Any] | None = None
    """The request as it will be sent, with keys redacted and media omitted."""
    dropped: tuple[str, ...] = ()
    """Settings that were omitted because the lane does not support them."""
    speaks: bool = False
    """Its reply will be speech."""


class Connected(Event, frozen=True, tag="connected"):
    """A new connection was opened: DNS, TCP and TLS took this long."""

    ms: float


# One attempt.


class Throttled(Event, frozen=True, tag="throttled"):
    """The request is delayed by the user's own rate limit (`rpm` or `tpm`)."""

    wait_s: float


class Attempt(Event, frozen=True, tag="attempt"):
    """An attempt begins. It may fail before anything is sent."""


class Spoke(Event, frozen=True, tag="spoke"):
    """The user's turn is speech. It ends at t0, the moment from which latency is measured."""

    seconds: float
    levels: bytes
    """The waveform's envelope, not the audio itself: one peak from 0 to 255 per 20 ms."""
    paced: bool = False
    """The speech starts now and is streamed in real time. If False, the lane already has all of it."""
    into_s: float | None = None
    """For a turn that cuts in, how long after the first audio of the reply that was playing."""
    backchannel: bool = False
    """It is a word such as "mm-hmm", which needs no reply."""


class Hushed(Event, frozen=True, tag="hushed"):
    """The lane heard the caller cut in, and told the player to drop what it has."""


class Overlap(Event, frozen=True, tag="overlap"):
    """More of the outline of the reply that plays on while the caller cuts in, as in `Spoke`."""

    levels: bytes


class Yielded(Event, frozen=True, tag="yielded"):
    """How the reply that the caller cut into ended."""

    yielded: bool = False
    ms: float | None = None
    """From the caller's first sound to the lane's last. None if it rightly went on."""
    played_s: float | None = None
    """How much of its audio was played, if the rest was dropped."""
    fair: bool = True
    """The reply had enough left to say for the lane to show what it does."""


class Sent(Event, frozen=True, tag="sent"):
    """Marks t0: the request was sent on an open connection, or the user stopped speaking."""


class Responded(Event, frozen=True, tag="responded"):
    http_status: int


class Retrying(Event, frozen=True, tag="retrying"):
    """The attempt failed, and another follows after the wait."""

    cause: str
    wait_s: float


class Adapted(Event, frozen=True, tag="adapted"):
    """The server refused a setting, so the request is sent again without it, or with an allowed value.

    The refused attempt is not timed, and is not a retry. The fields replace those of `Ready`.
    """

    request: dict[str, Any] | None = None
    dropped: tuple[str, ...] = ()


# The reply.


class Content(Event, frozen=True, kw_only=True):
    tokens: Tokens | None = None
    """Set only by a lane that knows the exact count."""
    joined: bool = False
    """It arrived in the same protocol message as the previous content, so both count as one chunk."""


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
    """The text only summarises the reasoning. Empty text marks reasoning that is entirely hidden."""


class TextWasReasoning(Event, frozen=True, tag="text_was_reasoning"):
    """All the text so far was reasoning: a closing tag came, and its opening tag was part of the prompt."""


class ToolCall(Content, frozen=True, tag="tool_call"):
    """A fragment of tool call number `index`. The `arguments` fragments concatenate into JSON."""

    index: int
    name: str = ""
    arguments: str = ""


class Audio(Content, frozen=True, tag="audio"):
    """A chunk of speech. `tokens=0` marks text-to-speech output, which is not counted as a model chunk."""

    pcm: bytes
    """Mono, 16-bit little-endian."""
    rate: int
    filler: bool = False
    """In a task, it was said while the lane waited for its tools, so it belongs to the step before."""


class Embedding(Content, frozen=True, tag="embedding"):
    vector: tuple[float, ...]


class Heard(Event, frozen=True, tag="heard"):
    """A fragment of the lane's transcript of the user's speech."""

    text: str


class Stage(Event, frozen=True, tag="stage"):
    """The time that one stage of a voice pipeline added to the wait for the first audio."""

    name: str
    ms: float


class Identified(Event, frozen=True, tag="identified"):
    response_id: str


class ServedBy(Event, frozen=True, tag="served_by"):
    """The model that the reply names."""

    model: str


class Usage(Event, frozen=True, tag="usage"):
    """Token counts so far. A field that is set replaces its earlier value."""

    input_tokens: Tokens | None = None
    """Includes cache reads and writes."""
    output_tokens: Tokens | None = None
    """Includes reasoning tokens."""
    reasoning_tokens: Tokens | None = None
    cached_tokens: Tokens | None = None
    cache_write_tokens: Tokens | None = None
    source: Literal["provider", "tokenizer"] = "provider"
    input_audio_tokens: Tokens | None = None
    output_audio_tokens: Tokens | None = None
    cached_audio_tokens: Tokens | None = None
    input_audio_seconds: float | None = None
    """Set where speech is billed by its length, and not in tokens."""
    session_seconds: float | None = None
    """Set where a call is billed by its length. Any billed tokens are then a second model's."""
    output_image_tokens: Tokens | None = None
    cache_write_1h_tokens: Tokens | None = None
    """The cache writes that are kept for an hour, which cost more."""
    billed_input_tokens: Tokens | None = None
    """Set where the bill counts otherwise than `input_tokens`. No cache discount applies to it."""
    billed_output_tokens: Tokens | None = None
    web_searches: Tokens | None = None
    service_tier: str | None = None
    """Set for a tier with prices of its own, such as "flex"."""


class ServerTimings(Event, frozen=True, tag="server_timings"):
    """Timings reported by the provider. A field that is set replaces its earlier value."""

    queue_ms: float | None = None
    load_ms: float | None = None
    prompt_ms: float | None = None
    first_token_ms: float | None = None
    completion_ms: float | None = None
    total_ms: float | None = None


class Facts(Event, frozen=True, tag="facts"):
    """Other metadata, such as `request_id` or `memory_mb`. The name of a quantity ends in its unit."""

    values: dict[str, Fact]


class Note(Event, frozen=True, tag="note"):
    """A sentence that the user should see beside this lane's numbers."""

    text: str


class Cost(Event, frozen=True, tag="cost"):
    usd: float


class End(Event, frozen=True, tag="end"):
    """The protocol's end marker. Usage or a failure may still follow, and more content reopens the reply."""

    reason: EndReason = "stop"


class Carried(Event, frozen=True, tag="carried"):
    """What the vendor wants back with this reply. Only in a task, after the end. Never stored or shown."""

    call_ids: tuple[str, ...] = ()
    """The vendor's id for each call, or "" where it gave none."""
    blocks: dict[str, list[dict[str, Any]]] = {}
    """Signed thinking and the like, which only the protocol that kept it reads."""


class Failure(Event, frozen=True, tag="failure"):
    message: str
    advice: str = ""
    """What the user can do about it."""
    status: FailureStatus = "error"
    code: str | None = None
    """The provider's error code."""

    @property
    def closed_message(self) -> str:
        """The message, with a full stop if advice follows and it lacks one."""
        return self.message + ("." if self.advice and self.message[-1:].isalnum() else "")

    @property
    def full_message(self) -> str:
        return f"{self.closed_message} {self.advice}".strip()


_Preparation = Progress | Ready | Connected
_Exchange = Throttled | Attempt | Sent | Responded | Retrying | Adapted
_Voice = Spoke | Hushed | Overlap | Yielded | Heard | Stage
_Output = Text | Reasoning | TextWasReasoning | ToolCall | Audio | Embedding
_Metadata = Identified | ServedBy | Usage | ServerTimings | Facts | Note | Cost
LaneEvent = _Preparation | _Exchange | _Voice | _Output | _Metadata | End | Carried | Failure
