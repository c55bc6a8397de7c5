"""How to run each tool against the paced server, and to read what it reports."""

import json
import os
import selectors
import socket
import time
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rig import Pacer, loaded_results, saved_results


@dataclass(frozen=True)
class Reading:
    """One request's measurements, as a tool reports them."""

    key: str
    """The response's id, or the request's if the tool does not keep that."""
    chunk_ms: list[float]
    """When each chunk arrived. Some tools keep only the first time."""
    ok: bool = True
    error: str = ""
    chunks_kept: int = 0
    tokens: int | None = None
    tokens_marked: bool = False
    """Whether the tool shows that the token count did not come from the provider."""
    speed: float | None = None
    first_answer_ms: float | None = None
    retry_wait_ms: float | None = None


class Contender:
    """A tool under comparison: its command line, and a reader for its results."""

    has_dashboard = False

    def __init__(self, program: Path, scratch: Path, tokenizer: Path | None = None) -> None:
        self.program, self.name, self.tokenizer = program, program.name, tokenizer
        self.output = scratch / self.name

    def command(self, server: Pacer, script: str, streams: int, requests: int, dashboard: bool) -> list[str]:
        raise NotImplementedError

    def readings(self, dashboard: bool) -> list[Reading]:
        raise NotImplementedError


class Streamrace(Contender):
    """Headless, it runs a load test, as the peers do. With the dashboard it races, one pane per stream."""

    has_dashboard = True

    def command(self, server: Pacer, script: str, streams: int, requests: int, dashboard: bool) -> list[str]:
        if dashboard:
            words = [*server.lanes(streams, script), "--rounds", requests // streams, "--exit"]
        else:
            words = ["load", *server.lanes(1, script), "--concurrency", streams, "--requests", requests]
        return list(map(str, [self.program, *words, "-p", "Go", "--save", self.output]))

    def readings(self, dashboard: bool) -> list[Reading]:
        return [
            Reading(
                result["response_id"],
                result["chunk_ms"],
                result["status"] == "ok",
                result["error"] or "",
                len(result["chunk_ms"]),
                result["output_tokens"],
                result["token_source"] != "provider",
                result["tokens_per_s"],
                result["first_answer_ms"],
                result["retry_wait_ms"],
            )
            for result in (saved_results if dashboard else loaded_results)(self.output)
        ]


class Aiperf(Contender):
    has_dashboard = True

    def command(self, server: Pacer, script: str, streams: int, requests: int, dashboard: bool) -> list[str]:
        words = (
            f"profile --url {server.url.removesuffix('/v1')} --model aiperf-{script} --endpoint-type chat "
            f"--streaming --isl 12 --concurrency {streams} --request-count {requests} --no-gpu-telemetry "
            f"--no-server-metrics --ui {'dashboard' if dashboard else 'none'}"
        ).split()
        (self.output / "profile_export.jsonl").unlink(missing_ok=True)
        paths = ["--tokenizer", self.tokenizer, "--artifact-dir", self.output]
        return list(map(str, [self.program, *words, *paths]))

    def readings(self, dashboard: bool) -> list[Reading]:
        path = self.output / "profile_export.jsonl"
        return (
            [self._reading(json.loads(line)) for line in path.read_text().splitlines()]
            if path.exists()
            else []
        )

    def _reading(self, record: dict[str, Any]) -> Reading:
        value = {name: metric["value"] for name, metric in record["metrics"].items()}.get
        first = value("time_to_first_token")
        times = list(accumulate(value("inter_chunk_latency", []), initial=first)) if first else []
        return Reading(
            record["metadata"]["x_request_id"],
            times,
            not record.get("error"),
            str(record.get("error")),
            len(times),
            value("output_sequence_length"),
            value("usage_completion_tokens") is None,
            value("output_token_throughput_per_user"),
            value("time_to_first_output_token"),
        )


class Guidellm(Contender):
    def command(self, server: Pacer, script: str, streams: int, requests: int, dashboard: bool) -> list[str]:
        options = {
            "backend": f"openai_http,target={server.url.removesuffix('/v1')},model=guidellm-{script}",
            "profile": f"concurrent,streams={streams}",
            "constraint": f"max_requests,count={requests}",
            "tokenizer": f"huggingface_auto,model={self.tokenizer}",
            "data": "synthetic_text,prompt_tokens=12",
            "output": f"json,path={self.output}.json",
        }
        words = [word for name, value in options.items() for word in (f"--{name}", f"kind={value}")]
        self.output.with_suffix(".json").unlink(missing_ok=True)
        return ["env", "HF_HUB_OFFLINE=1", str(self.program), "run", *words, "--disable-console-interactive"]

    def readings(self, dashboard: bool) -> list[Reading]:
        path = self.output.with_suffix(".json")
        groups = json.loads(path.read_text())["benchmarks"][0]["requests"] if path.exists() else {}
        return [
            Reading(
                request["response_id"],
                list(filter(None, [request["time_to_first_token_ms"]])),
                group == "successful",
                request["info"]["error"] or "",
                len((request["output"] or "").split()),
                request["output_tokens"],
                speed=request["inter_token_latency_ms"] and 1000 / request["inter_token_latency_ms"],
                first_answer_ms=request["time_to_first_output_token_ms"],
            )
            for group in ("successful", "errored", "incomplete")
            for request in groups.get(group, [])
        ]


def bare_socket(server: Pacer, script: str, streams: int, requests: int) -> tuple[list[Reading], float]:
    """The baseline client, which only stamps each read. Also gives the CPU clock before it parsed them."""
    address, body = urlsplit(server.url), json.dumps({"model": script}).encode()
    request = b"POST /v1/chat/completions HTTP/1.1\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)
    logs: list[tuple[float, list[tuple[float, bytes]]]] = []
    with selectors.DefaultSelector() as selector:

        def send(connection: socket.socket) -> None:
            logs.append((time.perf_counter(), []))
            connection.sendall(request)
            selector.register(connection, selectors.EVENT_READ, logs[-1][1])

        sockets = [socket.create_connection((address.hostname, address.port)) for _ in range(streams)]
        for connection in sockets:
            send(connection)
        while selector.get_map() and (ready := selector.select(10)):
            for key, _ in ready:
                data = os.read(key.fd, 1 << 16)
                key.data.append((time.perf_counter(), data))
                if not data or b"[DONE]" in data:
                    selector.unregister(key.fileobj)
                    if data and len(logs) < requests:
                        send(key.fileobj)
    for connection in sockets:
        connection.close()
    read_by = time.process_time()
    return [
        Reading(
            b"".join(data for _, data in reads).split(b'"id": "')[1].split(b'"')[0].decode(),
            [(at - sent) * 1000 for at, data in reads for _ in range(data.count(b'"content": " '))],
        )
        for sent, reads in logs
    ], read_by
