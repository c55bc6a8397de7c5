"""POST /v1/embeddings."""

import struct
from base64 import b64encode
from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field

from ...providers.events import Embedding
from ...providers.request import Request
from ..backends import Backends
from ..bodies import Body, Passages, read_body
from ..errors import ApiError, bad_field
from ..job import Job
from ..responses import add_lane_header, json_response

MAX_INPUTS = 2048


class EmbeddingsBody(Body):
    model: str
    input: Passages
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    user: str = ""


async def embeddings(backends: Backends, http: web.Request) -> web.StreamResponse:
    body = await read_body(http, EmbeddingsBody)
    if len(body.input) > MAX_INPUTS:
        raise bad_field("input", f"it may contain at most {MAX_INPUTS:,} inputs.")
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
    values = vectors if body.encoding_format == "float" else map(_as_base64, vectors)
    data = [{"object": "embedding", "index": index, "embedding": each} for index, each in enumerate(values)]
    return json_response({"object": "list", "model": body.model, "data": data, "usage": job.usage.whole()})


def _as_base64(vector: tuple[float, ...]) -> str:
    return b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
