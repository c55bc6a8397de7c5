"""The ruler: an OpenAI-chat server that streams on a schedule, and logs when each chunk really left.

It prints its address. A model's name is its script, as in `ttft300-gap10-n50`:

    ttft, jitter, gap   milliseconds to the first chunk, at most this many more at random, and between chunks
    n, think, per       answer chunks, reasoning chunks before them, and tokens in each
    cut, err, busy      hang up or report an error after so many chunks; refuse so many requests with a 429
    nousage, ping, crlf, big   no token counts; keep-alive comments; CR LF line ends; a first chunk of 1 MB

GET /truth hands over the log, and empties it.
"""

import asyncio
import json
import random
import re
import time
from collections import Counter
from itertools import count
from typing import Any

_USUAL = {"ttft": 100, "jitter": 0, "gap": 10, "n": 50, "think": 0, "per": 1, "busy": 0}
_STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
_STREAM_END = b"0\r\n\r\n"
_log: list[dict[str, Any]] = []
_visits: Counter[str] = Counter()
_numbers = count(1)


class Performance:
    """Its chunks are encoded beforehand and sent from timers, so that the server is never the slow side."""

    def __init__(
        self, wire: asyncio.Transport, body: dict[str, Any], script: dict[str, int], entry: dict[str, Any]
    ) -> None:
        self._wire, self._script, self._entry = wire, script, entry
        self._due = entry["received"] + (script["ttft"] + script["jitter"] * random.random()) / 1000
        sizes = [script["per"]] * (script["think"] + script["n"])
        sizes[0] = 250_000 if "big" in script else sizes[0]
        kinds = [
            ("content" if n >= script["think"] else "reasoning_content", size) for n, size in enumerate(sizes)
        ]
        encoded = {kind: self._delta({kind[0]: " the" * kind[1]}) for kind in set(kinds)}
        self._chunks = [encoded[kind] for kind in kinds][: script.get("cut", script.get("err"))]
        self._ending = self._delta({}, "stop")
        if (body.get("stream_options") or {}).get("include_usage") and "nousage" not in script:
            counts = {"prompt_tokens": 12, "completion_tokens": sum(sizes), "total_tokens": 12 + sum(sizes)}
            thought = {"completion_tokens_details": {"reasoning_tokens": sum(sizes[: script["think"]])}}
            self._ending += self._data(choices=[], usage=counts | thought)
        self._ending += self._block("data: [DONE]")
        if "err" in script:
            self._ending = self._data(error={"message": "engine overloaded", "type": "server_error"})

    def _block(self, line: str) -> bytes:
        text = ": ping\n\n" * ("ping" in self._script) + f"{line}\n\n"
        data = (text.replace("\n", "\r\n") if "crlf" in self._script else text).encode()
        return b"%x\r\n%b\r\n" % (len(data), data)

    def _data(self, **fields: Any) -> bytes:
        about = {"id": self._entry["id"], "object": "chat.completion.chunk", "model": self._entry["model"]}
        return self._block(f"data: {json.dumps(about | fields)}")

    def _delta(self, delta: dict[str, str], finish: str | None = None) -> bytes:
        return self._data(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    def begin(self) -> None:
        self._wire.write(_STREAM_HEAD + self._delta({"role": "assistant", "content": ""}))
        asyncio.get_running_loop().call_at(self._due, self._next)

    def _next(self) -> None:
        if self._wire.is_closing():
            return
        sent = self._entry["sent"]
        sent.append(time.monotonic())
        self._wire.write(self._chunks[len(sent) - 1])
        if len(sent) < len(self._chunks):
            self._due += self._script["gap"] / 1000
            asyncio.get_running_loop().call_at(self._due, self._next)
        elif "cut" in self._script:
            self._wire.close()
        else:
            self._wire.write(self._ending + _STREAM_END)


class Connection(asyncio.Protocol):
    def connection_made(self, transport: Any) -> None:
        self._wire, self._unread = transport, bytearray()
        self._awaited = 0

    def data_received(self, data: bytes) -> None:
        received = time.monotonic()
        self._unread += data
        if len(self._unread) < self._awaited:
            return
        head, whole, body = self._unread.partition(b"\r\n\r\n")
        first, *lines = head.decode("latin-1").lower().split("\r\n")
        headers = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
        self._awaited = len(head + whole) + int(headers.get("content-length", 0)) if whole else 0
        if not whole or len(self._unread) < self._awaited:
            return
        self._unread, self._awaited = bytearray(), 0
        if first.startswith("post"):
            self._chat(json.loads(body), headers.get("x-request-id"), received)
        elif " /truth " in first:
            self._reply(200, _log)
            _log.clear()
        else:
            self._reply(200, None if first.startswith("head") else {"data": [{"id": "ttft100"}]})

    def _reply(self, status: int, value: object, header: bytes = b"") -> None:
        body = b"" if value is None else json.dumps(value).encode()
        header += b"content-type: application/json\r\ncontent-length: %d\r\n" % len(body)
        self._wire.write(b"HTTP/1.1 %d Reply\r\n%b\r\n%b" % (status, header, body))

    def _chat(self, body: dict[str, Any], request_id: str | None, received: float) -> None:
        model = body["model"]
        script = _USUAL | {word: int(n or 1) for word, n in re.findall(r"([a-z]+)(\d*)", model)}
        _visits[model] += 1
        if _visits[model] <= script["busy"]:
            return self._reply(429, {"error": {"message": "too many requests"}}, b"retry-after-ms: 300\r\n")
        names = {"id": f"chatcmpl-{next(_numbers)}", "request_id": request_id, "model": model}
        _log.append(entry := names | {"received": received, "sent": []})
        Performance(self._wire, body, script, entry).begin()


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
