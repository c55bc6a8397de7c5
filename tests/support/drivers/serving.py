"""Runs `streamrace serve` in a process of its own, and calls it as its clients do."""

import http.client
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import openai
import pytest
from commands import STREAMRACE

PATIENCE_S = 120
# The official client warns of each call to /v1/completions.
legacy_completions = pytest.mark.filterwarnings("ignore:deprecated$:DeprecationWarning")


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


class Served:
    def __init__(self, process: subprocess.Popen, url: str, log_path: Path):
        self.process, self.url, self._log_path = process, url, log_path
        self.client = self.client_with("unused")

    @property
    def log(self) -> str:
        return self._log_path.read_text()

    def client_with(self, key: str) -> openai.OpenAI:
        return openai.OpenAI(base_url=self.url, api_key=key, max_retries=0, timeout=PATIENCE_S)

    def send(self, path, body=None, headers=None, method=None) -> http.client.HTTPConnection:
        """Sends a request without reading the response, so that a test can stay queued or disconnect."""
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE_S)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | (headers or {})
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers)
        return connection

    def call(self, path, body=None, headers=None, method=None) -> Answer:
        return answer_to(self.send(path, body, headers, method))


def answer_to(connection: http.client.HTTPConnection) -> Answer:
    with closing(connection):
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


@contextmanager
def serving(*arguments, **variables) -> Iterator[Served]:
    """Runs a server that sees none of the user's keys or settings, even from a session-scoped fixture."""
    with tempfile.TemporaryDirectory() as home:
        private = ("_API_KEY", "_BASE_URL", "_API_BASE", "_API_TOKEN")
        env = {name: value for name, value in os.environ.items() if not name.endswith(private)}
        env |= {"XDG_CONFIG_HOME": home, "XDG_DATA_HOME": home, **variables}
        command, log_path = [*STREAMRACE, "serve", *map(str, arguments), "--port", "0"], Path(home, "log")
        with (
            log_path.open("w") as log,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=env, text=True) as process,
        ):
            try:
                url = process.stdout.readline().strip()
                assert url, log_path.read_text()
                yield Served(process, url, log_path)
            finally:
                process.terminate()
        assert "Traceback" not in log_path.read_text(), log_path.read_text()


def said(text: str) -> list[dict]:
    return [{"role": "user", "content": text}]


def refusal(create, **fields) -> dict:
    """Makes a call that must fail with HTTP 400, and returns the error."""
    with pytest.raises(openai.BadRequestError) as caught:
        create(**fields)
    error = caught.value.body
    assert error["type"] == "invalid_request_error"
    assert error["message"].startswith(f"{error['param']}: ")
    return error
