"""What is asked of a lane, in no protocol's words."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from .errors import LaneError
from .events import Failure

DEFAULT_MAX_TOKENS = 1024
UNFIT = "unfit_"
TOOL_MODES = ("auto", "none", "required")

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Penalty = Annotated[float, Meta(ge=-2, le=2)]
Passage = str | tuple[int, ...]
"""A text, or the ids of its tokens."""
Extra = Literal["raw", "token_ids", "echo", "dimensions", "tool_messages", "late_system", "speaker_names"]
"""What a served request may need of a lane, and a race never does."""


class Tool(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    description: str = ""
    parameters: dict[str, Any] | None = None
    """A JSON Schema."""
    strict: bool = False


class Settings(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """None means that the user did not set it, so it is not sent."""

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

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}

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


class Turn(msgspec.Struct, frozen=True):
    """An earlier exchange in a conversation."""

    user: str
    assistant: str


class CalledTool(msgspec.Struct, frozen=True):
    id: str
    name: str
    arguments: dict[str, Any]


class Message(msgspec.Struct, frozen=True, omit_defaults=True):
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    attachments: tuple[Attachment, ...] = ()
    calls: tuple[CalledTool, ...] = ()
    call_id: str = ""
    """The call that a tool's message answers."""
    name: str = ""
    """Who speaks: for a tool's message, the tool."""


class Request(msgspec.Struct, frozen=True, omit_defaults=True):
    prompt: str = ""
    settings: Settings = Settings()
    """The race's settings, with the lane's own already laid over them."""
    history: tuple[Turn, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    """They go with the first user message, so a follow-up still sees them."""

    # A server's client can ask for more. Each of the next three stands in for the prompt and history.
    messages: tuple[Message, ...] = ()
    """All that follows the system prompt."""
    raw: Passage | None = None
    """To be continued as it is, with no chat template."""
    inputs: tuple[Passage, ...] = ()
    """To be embedded, each on its own."""
    echo: Literal["first", "only"] | None = None
    """Repeat `raw` ahead of the reply, or with no reply. Its first token comes alone, with no logprob."""
    dimensions: int | None = None
    strict_schema: bool = False
    """For protocols that hold a reply to `json_output`'s schema only when asked to."""

    @property
    def max_tokens(self) -> int:
        return self.settings.max_tokens or DEFAULT_MAX_TOKENS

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


def unfit(part: str, message: str, advice: str) -> LaneError:
    """The fault is in this part of the request, "prompt" or a field's name, and not in the lane."""
    return LaneError(Failure(message, advice, code=UNFIT + part))
