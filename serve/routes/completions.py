"""POST /v1/completions."""

from functools import partial
from typing import Annotated, ClassVar

from aiohttp import web
from pydantic import Field

from ...providers.events import Content, Logprob, Reasoning, Text, TextWasReasoning
from ...providers.protocols.base.http import non_empty
from ...providers.protocols.base.json_fields import Json
from ...providers.request import Request
from ..backends import Backends
from ..bodies import Passages, read_body
from ..errors import bad_field
from .generation import MAX_CHOICES, GenerationBody, generate

_COLUMNS = ("tokens", "token_logprobs", "top_logprobs", "text_offset")

Row = tuple[str, float | None, dict[str, float] | None, int]


class CompletionsBody(GenerationBody):
    prompt: Passages
    max_tokens: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    logprobs: Annotated[int, Field(ge=0, le=5)] | None = None
    echo: bool = False
    suffix: str = ""


async def completions(backends: Backends, http: web.Request) -> web.StreamResponse:
    body = await read_body(http, CompletionsBody)
    if body.suffix:
        raise bad_field("suffix", "no lane can fill in the middle of a text.", "unsupported_parameter")
    if body.max_tokens == 0 and not body.echo:
        raise bad_field("max_tokens", "it may be 0 only with echo.")
    if len(body.prompt) * body.n > MAX_CHOICES:
        raise bad_field("prompt", f"the number of prompts times n may be at most {MAX_CHOICES}.")
    backend = backends.find(body.model, "completions")
    max_tokens = 1 if body.max_tokens == 0 else body.max_tokens
    settings = body.settings(backend.defaults, max_tokens=max_tokens, logprobs=body.logprobs)
    echo = ("only" if body.max_tokens == 0 else "first") if body.echo else None
    requests = [Request(settings=settings, raw=prompt, echo=echo) for prompt in body.prompt]
    return await generate(http, body, backend, requests, {}, partial(TextChoice, body))


class TextChoice:
    id_prefix: ClassVar[str] = "cmpl-"
    chunk_object: ClassVar[str] = "text_completion"
    response_object: ClassVar[str] = "text_completion"

    def __init__(self, body: CompletionsBody) -> None:
        self._body = body
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._rows: list[Row] = []
        self._length = 0

    def add(self, content: Content | TextWasReasoning) -> Json | None:
        if isinstance(content, Reasoning) and content.text:
            self._reasoning.append(content.text)
            return self.last_chunk() | {"reasoning_content": content.text}
        if not isinstance(content, Text):
            return None
        first_echoed_token = self._body.echo and not self._text and not content.logprobs
        rows: list[Row] = [(content.text, None, None, 0)] if first_echoed_token else []
        offset, self._length = self._length, self._length + len(content.text)
        for each in content.logprobs:
            rows.append((each.token, each.logprob, _top_logprobs(each), min(offset, self._length)))
            offset += len(each.token)
        self._text.append(content.text)
        self._rows += rows
        return {"text": content.text, "logprobs": self._table(rows)}

    def last_chunk(self) -> Json:
        return {"text": "", "logprobs": None}

    def final(self) -> Json:
        reasoning = non_empty(reasoning_content="".join(self._reasoning))
        return {"text": "".join(self._text), "logprobs": self._table(self._rows), **reasoning}

    def _table(self, rows: list[Row]) -> Json | None:
        if self._body.logprobs is None:
            return None
        return {name: [row[column] for row in rows] for column, name in enumerate(_COLUMNS)}


def _top_logprobs(chosen: Logprob) -> dict[str, float]:
    """The alternatives and the chosen token. Where tokens have the same text, the likeliest is kept."""
    best: dict[str, float] = {}
    for token, logprob in (*chosen.alternatives, (chosen.token, chosen.logprob)):
        best.setdefault(token, logprob)
    return best
