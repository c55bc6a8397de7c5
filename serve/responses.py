"""Response helpers: JSON, server-sent events and extra headers."""

import re
from string import punctuation
from typing import Any
from urllib.parse import quote

import msgspec
from aiohttp import web

from ..providers.protocols.base.json_fields import encode_json
from .access import LANE_HEADER
from .backends import Backend

HEADERS = web.RequestKey("headers", dict)
"""Headers to add to the request's response, whether it is a reply or an error."""

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_PLAIN_IN_HEADER = " " + punctuation.replace("%", "")
_STREAM_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
}


def add_header(http: web.Request, name: str, value: str) -> None:
    http.setdefault(HEADERS, {})[name] = quote(value, safe=_PLAIN_IN_HEADER)


def add_lane_header(http: web.Request, backend: Backend) -> None:
    add_header(http, LANE_HEADER, backend.spec.name)


async def send_added_headers(http: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(http.get(HEADERS, {}))


def json_response(body: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


class EventStream(web.StreamResponse):
    """A server-sent event stream. It opens on the first event, so an earlier error gets its own status."""

    def __init__(self, http: web.Request, newline: str = "\n") -> None:
        super().__init__(headers=_STREAM_HEADERS)
        self._http, self._newline = http, newline

    async def send(self, text: str, event: str = "") -> None:
        self._http[STREAM] = self
        await self.prepare(self._http)
        lines = [f"data: {line}" for line in _LINE_BREAK.split(text)]
        lines = [f"event: {event}", *lines] if event else lines
        await self.write(self._newline.join([*lines, "", ""]).encode())

    async def send_json(self, body: Any) -> None:
        await self.send(encode_json(body))


STREAM = web.RequestKey("stream", EventStream)
"""The request's event stream, once its response has started."""
