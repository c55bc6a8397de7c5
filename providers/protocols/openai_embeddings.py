"""OpenAI's embeddings."""

import struct
from base64 import b64decode
from typing import Any

from ..conversation import text_to_embed
from ..events import Usage
from ..request import Request
from ..vendors.table import Vendor
from .base.counts import first_count
from .base.http import HttpCall, WireProtocol, non_empty
from .base.json_fields import Json, as_objects, dig, malformed
from .base.parser import Parser


def build(request: Request, model: str, vendor: Vendor, route: str = "/embeddings") -> HttpCall:
    inputs = request.inputs or text_to_embed(request)
    return HttpCall(route, non_empty(model=model, input=inputs, dimensions=request.dimensions))


class EmbeddingsParser(Parser):
    def read(self, message: Json) -> None:
        self.identify(message.get("id"), message.get("model"))
        rows = sorted(as_objects(message.get("data")), key=lambda row: first_count(row.get("index")) or 0)
        self.embeddings([_numbers(row.get("embedding")) for row in rows])
        counts = (dig(message, "usage", name) for name in ("prompt_tokens", "total_tokens"))
        self.usage(Usage(first_count(*counts)))


def _numbers(embedding: Any) -> Any:
    if not isinstance(embedding, str):
        return embedding
    try:
        return [number for (number,) in struct.iter_unpack("<f", b64decode(embedding))]
    except (ValueError, struct.error):
        raise malformed("The server sent an embedding that is neither numbers nor base64.") from None


EMBEDDINGS = WireProtocol(
    title="OpenAI embeddings", build=build, parser=EmbeddingsParser, extras=("token_ids", "dimensions")
)
