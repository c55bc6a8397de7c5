"""The paced server: it streams OpenAI chat replies on a schedule, and logs when each chunk was sent.

It prints its address. A model's name is its script, as tests/support/servers/reply_script.py describes.
GET /truth returns the log and clears it.
"""

import argparse
import asyncio
import gc
import json
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support" / "servers"))
from loopback import head
from reply_script import BUSY_BODY, BUSY_HEADERS, ReplyScript

_log: list[dict[str, Any]] = []
_visits: Counter[str] = Counter()
_numbers = count(1)


def send_reply(wire: asyncio.Transport, script: ReplyScript, received: float, sent: list[float]) -> None:
    """Sends a scripted reply. It uses timers, which cost less than a task per reply."""

    def send_chunk() -> None:
        if not wire.is_closing():
            sent.append(time.monotonic())
            wire.write(script.chunks[len(sent) - 1])
            schedule_next()

    def schedule_next() -> None:
        if len(sent) < len(script.chunks):
            asyncio.get_running_loop().call_at(
                received + script.first_s + len(sent) * script.gap_s, send_chunk
            )
        elif script.ending:
            wire.write(script.ending)
        elif not script.stalls:
            wire.close()

    wire.write(script.opening)
    schedule_next()


class Connection(asyncio.Protocol):
    def connection_made(self, transport: Any) -> None:
        self._wire, self._unread = transport, bytearray()
        self._awaited = 0

    def data_received(self, data: bytes) -> None:
        received = time.monotonic()
        self._unread += data
        if len(self._unread) < self._awaited:
            return
        top, whole, body = self._unread.partition(b"\r\n\r\n")
        first, *lines = top.decode("latin-1").lower().split("\r\n")
        headers = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
        self._awaited = len(top + whole) + int(headers.get("content-length", 0)) if whole else 0
        if not whole or len(self._unread) < self._awaited:
            return
        self._unread, self._awaited = bytearray(), 0
        if first.startswith("post"):
            self._chat(json.loads(body), headers.get("x-request-id"), received)
        elif " /truth " in first:
            self._reply(200, _log)
            _log.clear()
            gc.collect()
        else:
            self._reply(200, None if first.startswith("head") else {"data": [{"id": "ttft100"}]})

    def _reply(self, status: int, value: object, headers: dict[str, Any] | None = None) -> None:
        body = b"" if value is None else json.dumps(value).encode()
        fields = {"content-type": "application/json", "content-length": len(body)} | (headers or {})
        self._wire.write(head(status, fields) + body)

    def _chat(self, body: dict[str, Any], request_id: str | None, received: float) -> None:
        model, script = body["model"], ReplyScript(body, response_id := f"chatcmpl-{next(_numbers)}")
        _visits[model] += 1
        if _visits[model] <= script.refusals:
            return self._reply(429, BUSY_BODY, BUSY_HEADERS)
        sent: list[float] = []
        _log.append(
            {"id": response_id, "request_id": request_id, "model": model, "received": received, "sent": sent}
        )
        send_reply(self._wire, script, received, sent)


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    gc.disable()  # A collection would make it late for many requests at once. It collects between runs.
    asyncio.run(main())
