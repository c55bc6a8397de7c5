"""Measures the gap between two steps of a task, by a loopback server's own log.

The gap runs from the server's writing the end of one step to its reading the whole request for the next.
"""

import asyncio
import json
import statistics
import subprocess
import time

from rig import STREAMRACE, scratch_home

from streamrace.race.metrics.statistics import percentile

LANES, STEPS, TASKS = 8, 6, 20
TARGET_MS = 2
_FIND = {"name": "find_order", "parameters": {"type": "object", "properties": {"id": {"type": "string"}}}}
_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: %d\r\n\r\n"


def reply(step: int) -> bytes:
    call = {"index": 0, "id": f"call{step}", "function": {"name": "find_order", "arguments": '{"id": "K-1"}'}}
    events = [
        {"choices": [{"delta": {"tool_calls": [call]} if step < STEPS else {"content": "It is in Lyon."}}]},
        {"choices": [{"delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 500, "completion_tokens": 20}},
    ]
    body = "".join(f"data: {line}\n\n" for line in [*map(json.dumps, events), "[DONE]"]).encode()
    return _HEAD % len(body) + body


async def gaps_ms(spread_ms: float) -> list[float]:
    """Lane N takes `spread_ms` longer over each step than lane N - 1."""
    gaps: list[float] = []

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ended_at = 0.0
        while not reader.at_eof() and (line := await reader.readline()):
            head = (line + await reader.readuntil(b"\r\n\r\n")).decode().lower()
            length = head.partition("content-length: ")[2].partition("\r")[0]
            body, read_at = await reader.readexactly(int(length or 0)), time.perf_counter()
            if not body:
                writer.write(_HEAD % 0)
                continue
            request = json.loads(body)
            step = 1 + sum(each["role"] == "assistant" for each in request["messages"])
            gaps.extend([(read_at - ended_at) * 1000] if step > 1 else [])
            await asyncio.sleep(0.05 + int(request["model"]) * spread_ms / 1000)
            ended_at = time.perf_counter()
            writer.write(reply(step))
        writer.close()

    with scratch_home() as home:
        (home / "tools.json").write_text(json.dumps([_FIND]))
        (home / "results.json").write_text(json.dumps([{"tool": "find_order", "result": "In Lyon. " * 50}]))
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
            lanes = [f"openai:{number}@{url}" for number in range(LANES)]
            prices = [f"--set={number + 1}.price={{input=1, output=4}}" for number in range(LANES)]
            files = ["--tools", home / "tools.json", "--tool-results", home / "results.json"]
            command = [
                *STREAMRACE,
                "run",
                *lanes,
                *prices,
                *files,
                "-p",
                "Where is K-1?",
                f"--rounds={TASKS}",
            ]
            await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
    assert len(gaps) == LANES * TASKS * (STEPS - 1)
    return gaps


def main() -> None:
    print(f"{LANES} lanes, {TASKS} tasks of {STEPS} steps. The target is a median under {TARGET_MS} ms.")
    for label, spread_ms in (("steps end apart", 7), ("steps end together", 0)):
        gaps = asyncio.run(gaps_ms(spread_ms))
        print(f"{label}: median {statistics.median(gaps):.2f} ms, p99 {percentile(gaps, 99):.2f} ms")


if __name__ == "__main__":
    main()
