"""What chat and text completions share: their sampling fields, and the way that choices are sent."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Protocol

from aiohttp import web
from msgspec.structs import replace
from pydantic import Field

from ...providers.events import Content, End, EndReason
from ...providers.protocols.base.json_fields import Json
from ...providers.request import Request, Settings
from ..backends import Backend
from ..bodies import ONE_OR_MANY, Body
from ..errors import bad_field
from ..job import Job
from ..limits import MAX_CHOICES, MAX_STOP_CHARACTERS, MAX_STOP_STRINGS
from ..responses import EventStream, json_response, name_lane

Cap = Annotated[int, Field(ge=1, lt=2**31)]
Penalty = Annotated[float, Field(ge=-2, le=2)]
TokenId = Annotated[str, Field(pattern=r"^[0-9]{1,10}$")]
Stop = Annotated[str, Field(min_length=1, max_length=MAX_STOP_CHARACTERS)]

_FINISH_REASONS: dict[EndReason, str] = {
    "stop": "stop",
    "length": "length",
    "tool_call": "tool_calls",
    "filtered": "content_filter",
}
# OpenAI allows a top_p of 0, meaning the best token alone. Lanes need a little more.
_LEAST_TOP_P = 1e-9
_SEED_RANGE = 2**63


class StreamOptions(Body):
    include_usage: bool = False


class GenerationBody(Body):
    model: str
    stream: bool = False
    stream_options: StreamOptions | None = None
    n: Annotated[int, Field(ge=1, le=MAX_CHOICES)] = 1
    best_of: Annotated[int, Field(ge=1, le=1)] = 1
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    seed: Annotated[int, Field(ge=-_SEED_RANGE, lt=_SEED_RANGE)] | None = None
    stop: Annotated[list[Stop], Field(max_length=MAX_STOP_STRINGS), ONE_OR_MANY] | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    logit_bias: dict[TokenId, Annotated[float, Field(ge=-100, le=100)]] | None = None
    user: str = ""
    """It has no bearing on the reply."""

    def settings(self, defaults: Settings, **more: Any) -> Settings:
        """Many clients always send a penalty of 0, and a lane with no penalties honours that too."""
        penalties = {
            name: getattr(self, name)
            for name in ("presence_penalty", "frequency_penalty")
            if getattr(self, name) or getattr(defaults, name)
        }
        return Settings(
            temperature=self.temperature,
            top_p=None if self.top_p is None else max(self.top_p, _LEAST_TOP_P),
            seed=self.seed,
            stop=tuple(self.stop or ()) or None,
            logit_bias={int(token): bias for token, bias in (self.logit_bias or {}).items()} or None,
            **penalties,
            **more,
        )


class Choice(Protocol):
    """Puts one reply in a route's shape, piece by piece and whole."""

    id_prefix: ClassVar[str]
    chunk_object: ClassVar[str]
    whole_object: ClassVar[str]

    def add(self, content: Content) -> Json | None: ...

    def ending(self) -> Json: ...

    def whole(self) -> Json: ...


async def generate(
    http: web.Request,
    body: GenerationBody,
    backend: Backend,
    prompts: Sequence[Request],
    fields: Mapping[str, str],
    new_choice: Callable[[], Choice],
) -> web.StreamResponse:
    if body.stream_options is not None and not body.stream:
        raise bad_field("stream_options", "it is allowed only when stream is true.")
    name_lane(http, backend)
    requests = [_nth(prompt, number, backend) for prompt in prompts for number in range(body.n)]
    job, choices = Job(backend, requests, fields), [new_choice() for _ in requests]
    head = {
        "id": choices[0].id_prefix + secrets.token_hex(12),
        "object": choices[0].chunk_object if body.stream else choices[0].whole_object,
        "created": int(time.time()),
        "model": body.model,
    }
    stream, finished = EventStream(http), []
    async with job.running() as pieces:
        async for index, event in pieces:
            choice, reason = choices[index], None
            if isinstance(event, End):
                part, reason = choice.ending(), _FINISH_REASONS[event.reason]
                finished.append({"index": index, **choice.whole(), "finish_reason": reason})
            else:
                part = choice.add(event)
            if body.stream and part is not None:
                await stream.send_json(
                    head | {"choices": [{"index": index, **part, "finish_reason": reason}]}
                )
    usage = job.usage_tracker.usage(body.n)
    if not body.stream:
        return json_response(head | {"choices": finished, "usage": usage})
    if body.stream_options and body.stream_options.include_usage:
        await stream.send_json(head | {"choices": [], "usage": usage})
    await stream.send("[DONE]")
    return await stream.close()


def _nth(request: Request, number: int, backend: Backend) -> Request:
    """With one seed for all, every choice would be the same."""
    seed = backend.defaults.overridden_by(request.settings).seed
    if seed is None or not number:
        return request
    return replace(request, settings=replace(request.settings, seed=(seed + number) % _SEED_RANGE))
