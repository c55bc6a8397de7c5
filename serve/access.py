"""Access control. The server spends its user's API keys, so other machines and web pages need permission."""

import hmac
import ipaddress
import re
from collections.abc import Iterable

from aiohttp import web

from ..common.errors import InputError
from ..providers.vendors.api_keys import first_set, read_key
from .errors import ApiError

KEY_VARIABLE = "STREAMRACE_API_KEY"
LANE_HEADER = "X-Streamrace-Lane"
CUT_HEADER = "X-Streamrace-Prompt-Cut"

_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:\d{1,5})?")
_PORT = re.compile(r":\d*$")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class AccessPolicy:
    def __init__(self, host: str = "127.0.0.1", origins: Iterable[str] = ()) -> None:
        self.host = host.strip("[]")
        self._key = read_key(KEY_VARIABLE) if first_set([KEY_VARIABLE]) else None
        self._origins = frozenset(map(_parse_origin, origins))
        if not (self._key or is_loopback(host)):
            raise InputError(
                f"Other machines could reach {host!r} and spend your API keys. "
                f"Put a long random key in {KEY_VARIABLE}, for clients to send as a bearer token."
            )

    def check_host_and_origin(self, request: web.Request) -> None:
        # Against DNS rebinding: a page can point its name at 127.0.0.1, but not hide it or learn the key.
        if not (self._key or is_loopback(_PORT.sub("", request.headers.get("Host", "")))):
            message = f"The Host must be localhost or a loopback address, unless {KEY_VARIABLE} is set."
            raise ApiError(403, message, code="host_not_allowed")
        if "Origin" in request.headers and request.headers["Origin"] not in self._origins:
            message = "This Origin is not allowed. To allow it, start the server with --allow-origin."
            raise ApiError(403, message, code="origin_not_allowed")

    def check_key(self, request: web.Request) -> None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if self._key and not (
            scheme.lower() == "bearer" and token.isascii() and hmac.compare_digest(token.strip(), self._key)
        ):
            message = "Send this server's key as `Authorization: Bearer KEY`."
            raise ApiError(401, message, code="invalid_api_key")

    async def add_cors_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        if (origin := request.headers.get("Origin", "")) not in self._origins:
            return
        response.headers["Access-Control-Allow-Origin"] = origin
        response.headers["Access-Control-Expose-Headers"] = f"{LANE_HEADER}, {CUT_HEADER}"
        response.headers["Vary"] = "Origin"
        if request.method == "OPTIONS":
            response.headers["Access-Control-Allow-Methods"] = "GET, POST"
            requested = request.headers.get("Access-Control-Request-Headers", "")
            response.headers["Access-Control-Allow-Headers"] = requested if requested.isascii() else ""


def _parse_origin(text: str) -> str:
    """Normalise an --allow-origin value to the form that a browser sends."""
    origin = re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", text.strip().rstrip("/").lower())
    if not _ORIGIN.fullmatch(origin):
        raise InputError(f"--allow-origin takes one site, such as http://localhost:3000, not {text!r}.")
    return origin
