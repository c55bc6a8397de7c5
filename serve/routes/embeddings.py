"""POST /v1/embeddings."""

import struct
from base64 import b64encode
from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field

from ...providers.events import Embedding
from ...providers.protocols.base.json_fields import Json
from ...providers.request import Request
from ..backends import Backends
from ..bodies import Body, Passages, read_body
from ..errors import ApiError, bad_field
from ..job import Job
from ..limits import MAX_EMBEDDING_INPUTS
from ..responses import add_lane_header, json_response


class EmbeddingsBody(Body):
    model: str
    input: Passages
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    user: str = ""


async def embeddings(backends: Backends, http: web.Request) -> web.StreamResponse:
    body = await read_body(http, EmbeddingsBody)
    if len(body.input) > MAX_EMBEDDING_INPUTS:
        raise bad_field("input", f"it may contain at most {MAX_EMBEDDING_INPUTS:,} inputs.")
    backend = backends.find(body.model, "embeddings")
    add_lane_header(http, backend)
    job = Job(backend, [Request(inputs=tuple(body.input), dimensions=body.dimensions)], {"prompt": "input"})
    async with job.running() as pieces:
        vectors = [event.vector async for _, event in pieces if isinstance(event, Embedding)]
    if len(vectors) != len(body.input):
        raise ApiError(
            502, f"{backend.spec.name} gave {len(vectors)} embeddings for {len(body.input)} inputs."
        )
    # Some servers accept this field but ignore it.
    if body.dimensions not in (None, len(vectors[0])):
        raise bad_field(
            "dimensions", f"{backend.spec.name} cannot honour this field.", "unsupported_parameter"
        )
    data = [_entry(index, vector, body.encoding_format) for index, vector in enumerate(vectors)]
    return json_response(
        {"object": "list", "model": body.model, "data": data, "usage": job.usage_tracker.usage()}
    )


def _entry(index: int, vector: tuple[float, ...], encoding: str) -> Json:
    value = vector if encoding == "float" else b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
    return {"object": "embedding", "index": index, "embedding": value}
