"""Fuzz targets for the server's routes. An accepted request is encoded in every protocol, but not sent."""

import asyncio
import json
from contextlib import suppress
from functools import cache, partial

from aiohttp.test_utils import TestClient, TestServer

from streamrace.providers.errors import LaneError
from streamrace.providers.events import Embedding, End, Text
from streamrace.providers.http.adapting.encode import encode_request
from streamrace.providers.lane import now
from streamrace.providers.protocols.registry import http_protocols
from streamrace.providers.resolve.lanes import resolve_lanes
from streamrace.providers.spec import LaneEntry, LaneOptions
from streamrace.providers.vendors.endpoint import find_endpoint
from streamrace.providers.vendors.table import PRESETS
from streamrace.race.config.setup import Setup
from streamrace.serve.access import AccessPolicy
from streamrace.serve.app import build_app
from streamrace.serve.backends import Backends
from streamrace.serve.routes.huixiangdou_config import HybridConfig

PROTOCOLS = http_protocols()
SPECS = resolve_lanes([LaneEntry(f"{family}/{api}:{api}@http://127.0.0.1:9") for family, api in PROTOCOLS])
RUNNER = asyncio.Runner()


class EncodingLane:
    async def prepare(self, request, emit):
        for spec in SPECS:
            endpoint = find_endpoint(PRESETS[spec.provider], spec.url, LaneOptions())
            with suppress(LaneError):
                encode_request(request, spec, endpoint, PROTOCOLS[spec.provider, spec.api])

        async def launch():
            for event in (*([Embedding((1.0,))] * len(request.inputs) or [Text("Hi")]), End()):
                emit(now(), event)

        return launch


@cache
def client():
    async def start():
        backends = Backends(Setup(), SPECS, [EncodingLane()] * len(SPECS), queue=1)
        for backend in backends:
            backend.loaded.set()
        started = TestClient(
            TestServer(build_app(backends, AccessPolicy(), HybridConfig(), lambda line: None))
        )
        await started.start_server()
        return started

    return RUNNER.run(start())


def post(route, data):
    async def call(server):
        async with server.post(route, data=data, headers={"Content-Type": "application/json"}) as response:
            body = await response.read()
            assert response.status < 500, body
            assert b"This is a bug" not in body, body

    RUNNER.run(call(client()))


FUNCTION = {"name": "f", "description": "d", "parameters": {"type": "object"}, "strict": True}
CALL = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA", "detail": "low"}}
SAMPLING = {"n": 2, "seed": 1, "stop": ["a"], "top_p": 0.5, "logit_bias": {"5": 1}, "max_tokens": 9}
CHAT = {
    "messages": [
        {"role": "system", "content": "s"},
        {"role": "user", "name": "n", "content": [IMAGE, {"type": "text", "text": "t"}]},
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "a", "content": "r"},
    ],
    "tools": [{"type": "function", "function": FUNCTION}],
    "tool_choice": {"function": {"name": "f"}},
    "response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "object"}}},
    "reasoning_effort": "low",
    "logprobs": True,
    "stream": True,
    "stream_options": {"include_usage": True},
}
BODIES = {
    "/v1/chat/completions": {"model": "chat", **SAMPLING, **CHAT},
    "/v1/completions": {
        "model": "completions",
        **SAMPLING,
        "prompt": ["a", [1]],
        "echo": True,
        "logprobs": 1,
    },
    "/v1/embeddings": {
        "model": "embeddings",
        "input": ["a", [1]],
        "dimensions": 1,
        "encoding_format": "base64",
    },
    "/inference": {"prompt": "a", "backend": "remote", "history": [["b", "c"]]},
}
TARGETS = {
    f"serve{route}": (partial(post, route), json.dumps(body).encode()) for route, body in BODIES.items()
}
