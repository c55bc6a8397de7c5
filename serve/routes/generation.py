"""Code shared by chat and text completions: the sampling fields, and sending the choices."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Protocol

from aiohttp import web
from msgspec.structs import replace
from pydantic import Field

from ...providers.events import Content, End, EndReason, TextWasReasoning
from ...providers.protocols.base.json_fields import Json
from ...providers.request import Request, Settings
from ..backends import Backend
from ..bodies import Body, if_string
from ..errors import bad_field
from ..job import Job
from ..responses import EventStream, add_lane_header, json_response

MAX_CHOICES = 16
MAX_STOP_STRINGS, MAX_STOP_CHARACTERS = 16, 1000

MaxTokens = Annotated[int, Field(ge=1, lt=2**31)]
Penalty = Annotated[float, Field(ge=-2, le=2)]
TokenId = Annotated[str, Field(pattern=r"^[0-9]{1,10}$")]
Stop = Annotated[str, Field(min_length=1, max_length=MAX_STOP_CHARACTERS)]
Stops = Annotated[list[Stop], Field(max_length=MAX_STOP_STRINGS), if_string(lambda one: [one])]

_FINISH_REASONS: dict[EndReason, str] = {
    "stop": "stop",
    "length": "length",
    "tool_call": "tool_calls",
    "filtered": "content_filter",
}
# OpenAI allows a top_p of 0, meaning only the best token. Lanes need a positive value.
_MIN_TOP_P = 1e-9
_SEED_RANGE = 2**63


class StreamOptions(Body):
    include_usage: bool = False
    continuous_usage_stats: bool = False
    """vLLM's: with `include_usage`, each chunk carries its choice's counts so far."""


class GenerationBody(Body):
    model: str
    stream: bool = False
    stream_options: StreamOptions | None = None
    n: Annotated[int, Field(ge=1, le=MAX_CHOICES)] = 1
    best_of: Annotated[int, Field(ge=1, le=1)] = 1
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    seed: Annotated[int, Field(ge=-_SEED_RANGE, lt=_SEED_RANGE)] | None = None
    stop: Stops | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    logit_bias: dict[TokenId, Annotated[float, Field(ge=-100, le=100)]] | None = None
    ignore_eos: bool = False
    """vLLM's, which load tests use to fix the length of replies."""
    user: str = ""
    """Accepted and ignored."""

    def settings(self, defaults: Settings, **more: Any) -> Settings:
        # Many clients always send a penalty of 0. Omit it, so that lanes without penalties still work.
        penalties = {
            name: getattr(self, name)
            for name in ("presence_penalty", "frequency_penalty")
            if getattr(self, name) or getattr(defaults, name)
        }
        return Settings(
            temperature=self.temperature,
            top_p=None if self.top_p is None else max(self.top_p, _MIN_TOP_P),
            seed=self.seed,
            stop=tuple(self.stop or ()) or None,
            logit_bias={int(token): bias for token, bias in (self.logit_bias or {}).items()} or None,
            ignore_eos=self.ignore_eos or None,
            **penalties,
            **more,
        )


class Choice(Protocol):
    """Formats one reply for a route, both as stream chunks and as a complete response."""

    id_prefix: ClassVar[str]
    chunk_object: ClassVar[str]
    response_object: ClassVar[str]

    def add(self, content: Content | TextWasReasoning) -> Json | None: ...

    def last_chunk(self) -> Json: ...

    def final(self) -> Json: ...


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
    add_lane_header(http, backend)
    requests = [_with_choice_seed(prompt, number, backend) for prompt in prompts for number in range(body.n)]
    job, choices = Job(backend, requests, fields), [new_choice() for _ in requests]
    head = {
        "id": choices[0].id_prefix + secrets.token_hex(12),
        "object": choices[0].chunk_object if body.stream else choices[0].response_object,
        "created": int(time.time()),
        "model": body.model,
    }
    stream, finished = EventStream(http), []
    options = body.stream_options or StreamOptions()
    counts_each_chunk = options.include_usage and options.continuous_usage_stats
    async with job.running() as pieces:
        async for index, event in pieces:
            choice, reason = choices[index], None
            if isinstance(event, End):
                part, reason = choice.last_chunk(), _FINISH_REASONS[event.reason]
                finished.append({"index": index, **choice.final(), "finish_reason": reason})
            else:
                part = choice.add(event)
            counts = {"usage": job.usage.so_far(index, event)} if counts_each_chunk else {}
            if body.stream and part is not None:
                await stream.send_json(
                    head | {"choices": [{"index": index, **part, "finish_reason": reason}], **counts}
                )
    usage = job.usage.whole(body.n)
    if not body.stream:
        return json_response(head | {"choices": finished, "usage": usage})
    if options.include_usage:
        await stream.send_json(head | {"choices": [], "usage": usage})
    await stream.send("[DONE]")
    return stream


def _with_choice_seed(request: Request, number: int, backend: Backend) -> Request:
    """The request for choice `number`, with its own seed so that the choices differ."""
    seed = backend.defaults.overridden_by(request.settings).seed
    if seed is None or not number:
        return request
    return replace(request, settings=replace(request.settings, seed=(seed + number) % _SEED_RANGE))
