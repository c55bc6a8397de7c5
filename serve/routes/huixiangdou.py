"""POST /inference and POST /stream, compatible with HuixiangDou's LLM server."""

from typing import Annotated

from aiohttp import web
from pydantic import Field

from ...common.text import excerpt
from ...providers.events import Text
from ...providers.request import Message, Request, asking
from ..access import CUT_HEADER
from ..backends import Backend, Backends
from ..bodies import Body, read_body
from ..errors import ApiError
from ..job import Job
from ..responses import EventStream, add_header, add_lane_header, json_response
from .huixiangdou_config import HybridConfig

PATHS = ("/inference", "/stream")
# HuixiangDou's clients split events on exactly these bytes.
_NEWLINE = "\r\n"


class InferenceBody(Body):
    prompt: Annotated[str, Field(min_length=1)]
    backend: str = "local"
    history: list[Annotated[list[str], Field(min_length=2, max_length=2)]] = Field(default_factory=list)


async def inference(backends: Backends, config: HybridConfig, http: web.Request) -> web.StreamResponse:
    job = await _read_job(backends, config, http)
    async with job.running() as pieces:
        text = "".join([event.text async for _, event in pieces if isinstance(event, Text)])
    return json_response({"text": text, "error": ""})


async def stream(backends: Backends, config: HybridConfig, http: web.Request) -> web.StreamResponse:
    job, events = await _read_job(backends, config, http), EventStream(http, _NEWLINE)
    async with job.running() as pieces:
        async for _, event in pieces:
            if isinstance(event, Text):
                await events.send(event.text)
    return events


async def _read_job(backends: Backends, config: HybridConfig, http: web.Request) -> Job:
    body = await read_body(http, InferenceBody)
    backend = _choose_backend(backends, body.backend)
    add_lane_header(http, backend)
    prompt = body.prompt[: config.local_characters if backend.spec.local else config.remote_characters]
    if len(prompt) < len(body.prompt):
        add_header(http, CUT_HEADER, str(len(prompt)))
    messages: list[Message] = []
    for question, answer in body.history:
        messages += [Message("user", question), Message("assistant", answer)]
    return Job(backend, [Request((*messages, *asking(prompt)))], {})


def _choose_backend(backends: Backends, name: str) -> Backend:
    text_lanes = [backend for backend in backends if not backend.embeds]
    local = [backend for backend in text_lanes if backend.spec.local]
    remote = [backend for backend in text_lanes if not backend.spec.local]
    provider = backends.providers.get(name.lower(), name.lower())
    found = (
        {"local": local or remote, "remote": remote}.get(name.lower())
        or [backend for backend in backends.matching(name) if backend in text_lanes]
        or [backend for backend in text_lanes if backend.spec.provider == provider]
    )
    if not found:
        names = ", ".join(backend.spec.name for backend in text_lanes) or "none that generates text"
        message = f"backend: there is no backend {excerpt(name)!r} here. The lanes are: {names}."
        raise ApiError(404, message, "backend", "backend_not_found")
    return found[0]
