"""Turns a Google credentials file into an access token for Vertex.

`google.auth.default()` is never called: it would probe the cloud metadata server. For the same reason,
only service account and user credentials are accepted: other kinds may need that server.
"""

import asyncio
import json
from functools import partial
from pathlib import Path
from typing import Any

from ...common.text import excerpt
from ..errors import lane_error, missing_extras
from ..protocols.base.json_fields import dig

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_TIMEOUT_S = 20
_ADVICE = "Run `gcloud auth application-default login`, or put a token in GOOGLE_OAUTH_ACCESS_TOKEN."


class GoogleLogin:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._credentials: Any = None
        self._lock = asyncio.Lock()

    async def headers(self) -> dict[str, str]:
        async with self._lock:
            if self._credentials is None or not self._credentials.valid:
                self._credentials = await asyncio.to_thread(self._sign_in)
        headers: dict[str, str] = {}
        self._credentials.apply(headers)
        return headers

    def _sign_in(self) -> Any:
        try:
            import requests
            from google.auth.exceptions import GoogleAuthError
            from google.auth.transport.requests import Request
            from google.oauth2 import credentials, service_account
        except ImportError:
            raise missing_extras("Signing in to Vertex", "vertex") from None
        readers = {
            "service_account": service_account.Credentials.from_service_account_info,
            "authorized_user": credentials.Credentials.from_authorized_user_info,
        }
        try:
            info = json.loads(self._path.read_bytes())
            if (reader := readers.get(str(dig(info, "type")))) is None:
                raise ValueError("it holds neither a service account's key nor a user's login")
            signed_in = reader(info, scopes=_SCOPES)
            with requests.Session() as session:
                session.auth = lambda request: request  # With no auth set, requests would read ~/.netrc.
                signed_in.refresh(partial(Request(session), timeout=_TIMEOUT_S))
        except (OSError, ValueError, GoogleAuthError) as error:
            message = f"Cannot sign in to Google with {self._path}: {excerpt(str(error), 200)}"
            raise lane_error(message, _ADVICE) from None
        return signed_in
