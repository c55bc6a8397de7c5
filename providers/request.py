"""The protocol-independent request that is given to a lane."""

from base64 import b64encode
from collections.abc import Collection
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from .errors import LaneError, lane_error
from .events import Carried

DEFAULT_MAX_TOKENS = 1024
BAD_REQUEST = "unfit_"
TOOL_MODES = ("auto", "none", "required")
SAMPLING_SETTINGS = ("seed", "stop", "presence_penalty", "frequency_penalty")
_THINKING_SHARES = {"minimal": 0.1, "low": 0.2, "medium": 0.5, "high": 0.8, "xhigh": 0.9, "max": 0.95}

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Penalty = Annotated[float, Meta(ge=-2, le=2)]
Passage = str | tuple[int, ...]
"""A text, or the ids of its tokens."""
Extra = Literal["raw", "token_ids", "echo", "dimensions", "tool_messages", "late_system", "speaker_names"]
"""Features of a request that a lane may not support."""


class Tool(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    description: str = ""
    parameters: dict[str, Any] | None = None
    """A JSON Schema."""
    strict: bool = False


class Settings(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Generation settings. A field that is None was not set by the user, and is not sent."""

    system: str | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    seed: int | None = None
    stop: tuple[Annotated[str, Meta(min_length=1)], ...] | None = None
    reasoning_effort: Effort | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    logit_bias: dict[int, Annotated[float, Meta(ge=-100, le=100)]] | None = None
    logprobs: Annotated[int, Meta(ge=0, le=20)] | None = None
    """Report each token's log-probability, with this many alternatives."""
    tools: tuple[Tool, ...] | None = None
    tool_choice: str | None = None
    """One of TOOL_MODES, or the name of the one tool to call."""
    json_output: bool | dict[str, Any] | None = None
    """True for any JSON object, or a JSON Schema."""
    image_detail: Literal["auto", "low", "high"] | None = None
    ignore_eos: bool | None = None
    """Go on past the model's end-of-sequence token, so that every reply runs to the token cap."""

    @property
    def forces_call(self) -> bool:
        return self.tool_choice not in (None, "auto", "none")

    @property
    def forced_tool(self) -> str | None:
        return None if self.tool_choice in TOOL_MODES else self.tool_choice

    @property
    def json_schema(self) -> dict[str, Any] | None:
        return self.json_output if isinstance(self.json_output, dict) else None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}

    def only(self, names: Collection[str]) -> "Settings":
        return Settings(**{name: value for name, value in self.given().items() if name in names})

    def sampling(self, **renamed: str) -> dict[str, Any]:
        """The sampling settings that are given, under OpenAI's names unless they are `renamed`."""
        given = self.only(("temperature", "top_p", *SAMPLING_SETTINGS)).given()
        return {renamed.get(name, name): value for name, value in given.items() if value != ()}

    def overridden_by(self, other: "Settings") -> "Settings":
        return msgspec.structs.replace(self, **other.given())


class Attachment(msgspec.Struct, frozen=True):
    name: str
    media_type: str
    data: bytes

    @property
    def kind(self) -> str:
        """One of "image", "audio", "video" and "pdf"."""
        return "pdf" if self.media_type == "application/pdf" else self.media_type.partition("/")[0]

    @property
    def format(self) -> str:
        """The short name that some protocols want in place of a media type."""
        names = {"audio/mpeg": "mp3", "video/quicktime": "mov", "video/x-matroska": "mkv"}
        return names.get(self.media_type) or self.media_type.partition("/")[2]

    def base64(self) -> str:
        return b64encode(self.data).decode()

    def data_uri(self) -> str:
        return f"data:{self.media_type};base64,{self.base64()}"


class CalledTool(msgspec.Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    id: str
    name: str
    arguments: dict[str, Any]
    written: str = ""
    """In a step of a task, the arguments as the model wrote them."""

    @property
    def is_malformed(self) -> bool:
        """What it wrote is not a JSON object, so the empty `arguments` only stand in for it."""
        return not self.arguments and "".join(self.written.split()) not in ("", "{}", "null")


class Message(msgspec.Struct, frozen=True, omit_defaults=True):
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    attachments: tuple[Attachment, ...] = ()
    calls: tuple[CalledTool, ...] = ()
    call_id: str = ""
    """For a tool message, the ID of the call that it answers."""
    name: str = ""
    """The speaker's name or, for a tool message, the tool's."""
    is_error: bool = False
    """For a tool message: the call failed. Its text must say so too, since few protocols have a flag."""
    carried: Carried | None = None
    """Set on the lane's own step of a task, and only there."""


def asking(prompt: str) -> tuple[Message, ...]:
    """The conversation that is this one prompt."""
    return (Message("user", prompt),)


class BargeIn(msgspec.Struct, frozen=True):
    """A later turn that cuts into the reply that is playing."""

    message: Message
    after_ms: float
    backchannel: bool = False
    is_last: bool = False
    in_task: bool = False


class CallTurn(msgspec.Struct, frozen=True):
    """A request's place in a spoken call, which is one connection."""

    id: str
    is_last: bool = True
    barges_in: bool = False
    backchannel: bool = False
    """It is a word such as "mm-hmm", which needs no reply."""
    barge_ins: tuple[BargeIn, ...] = ()
    """The turns straight after it that cut in."""
    over: Any = None
    """Once it cuts in, the `Speech` of the reply that the caller is hearing."""


class Request(msgspec.Struct, frozen=True, omit_defaults=True):
    messages: tuple[Message, ...] = asking("")
    """The conversation after the system prompt. It is never empty. `conversation.py` makes it fit to send."""
    settings: Settings = Settings()
    """The race's settings, with the lane's overrides already applied."""
    attachments: tuple[Attachment, ...] = ()
    """Sent with the first user message, so a follow-up still sees them."""
    cache: bool = False
    """Use the prompt cache as production would: ask for it at vendors that cache only when asked."""
    in_task: bool = False
    """It is a step of a task: the lane emits `Carried`, and the steps share a prompt cache in any case."""
    call: CallTurn | None = None
    """Only for a voice lane."""
    cache_turns: bool = False
    """Set by the encoder. Mark the conversation for the cache, which alone shares nothing between tasks."""

    # The rest is used only by `streamrace serve`. Each of the next two replaces the conversation.
    raw: Passage | None = None
    """A prompt to complete as it is, with no chat template."""
    inputs: tuple[Passage, ...] = ()
    """Passages to embed, one vector each."""
    echo: Literal["first", "only"] | None = None
    """Echo `raw` before the reply, or instead of it. Its first token is sent alone, with no logprob."""
    dimensions: int | None = None
    strict_schema: bool = False
    """Enforce the `json_output` schema, in protocols where that is optional."""
    verbatim: bool = False
    """Keep the order and ids of `messages`, and list as dropped the kinds of message that the lane lacks."""

    @property
    def max_tokens(self) -> int:
        return self.settings.max_tokens or DEFAULT_MAX_TOKENS

    @property
    def thinking_budget(self) -> int:
        """The reasoning effort as a share of the token cap, for protocols that take a budget."""
        return max(1, int(self.max_tokens * _THINKING_SHARES[self.settings.reasoning_effort or "medium"]))

    @property
    def continues_task(self) -> bool:
        """It brings the results of the lane's own calls, so the task's clock is already running."""
        last = next((each for each in reversed(self.messages) if each.role != "tool"), None)
        return self.in_task and last is not None and last.carried is not None

    @property
    def files(self) -> tuple[Attachment, ...]:
        return (*self.attachments, *(file for message in self.messages for file in message.attachments))

    def extras(self) -> tuple[Extra, ...]:
        needed: dict[Extra, object] = {
            "raw": self.raw is not None,
            "token_ids": any(isinstance(passage, tuple) for passage in (self.raw, *self.inputs)),
            "echo": self.echo,
            "dimensions": self.dimensions,
            "tool_messages": any(message.calls or message.role == "tool" for message in self.messages),
            "late_system": any(message.role == "system" for message in self.messages),
            "speaker_names": any(message.name and message.role != "tool" for message in self.messages),
        }
        return tuple(name for name, value in needed.items() if value)


def bad_request(part: str, message: str, advice: str) -> LaneError:
    """An error caused by the request and not by the lane. `part` is "prompt" or the name of a field."""
    return lane_error(message, advice, code=BAD_REQUEST + part)
