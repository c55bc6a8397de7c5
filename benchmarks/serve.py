"""Measures how much serving slows a local lane, and checks that concurrent clients get correct replies."""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any, Literal

import aiohttp
import psutil

STREAMRACE = [sys.executable, "-P", "-m", "streamrace"]
PROMPT = "Write a long story about a lighthouse."
MIN_SPEED_RATIO = 0.9
MAX_GROWTH_MB = 10
CROWD_TOKENS = 16
LEAVING_SHARE = 0.25

Outcome = Literal["whole", "left", "lost", "mixed"]


@contextmanager
def serving(lane: str) -> Iterator[tuple[str, psutil.Process]]:
    command = [*STREAMRACE, "serve", lane, "--port", "0"]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            assert process.stdout
            yield process.stdout.readline().strip(), psutil.Process(process.pid)
        except BaseException:
            log.seek(0)
            print("".join(log.readlines()[-5:]), file=sys.stderr)
            raise
        finally:
            process.terminate()


def race(lane: str, tokens: int) -> dict[str, Any]:
    """Races two rounds and returns the second, because a new worker's first round is slower."""
    options = ["--max-tokens", str(tokens), "--rounds", "2", "--allow-cache", "--timeout", "600"]
    command = [*STREAMRACE, "run", lane, "-p", PROMPT, *options, "--json", "--no-save"]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)["results"][-1]
    if result["status"] != "ok":
        sys.exit(f"{lane}: {result['error']}")
    return result


def compare_speed(model: str, url: str, pairs: int, tokens: int) -> bool:
    """Races the lane served and in process. They take turns, in alternating order to cancel drift."""
    lanes = {"in process": f"local:{model}", "served": f"openai:{model}@{url}"}
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in lanes}
    for pair in range(pairs):
        for name in sorted(lanes, reverse=pair % 2 == 0):
            results[name].append(race(lanes[name], tokens))

    print(f"Medians of {pairs} races of up to {tokens} tokens\n")
    print("| | tokens/s | overall tokens/s | first token, ms |\n| --- | --- | --- | --- |")
    fields = ("tokens_per_s", "overall_tokens_per_s", "ttft_ms")
    figures = {name: [median(each[field] for each in results[name]) for field in fields] for name in lanes}
    for name, row in figures.items():
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in row)} |")
    ratios = [ours / theirs for ours, theirs in zip(figures["served"], figures["in process"], strict=True)]
    print(f"| served / in process | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |\n")
    replies = {(r["text"], r["input_tokens"], r["output_tokens"]) for each in results.values() for r in each}
    print(f"Text and counts {'agree in every race' if len(replies) == 1 else 'DIFFER'}.\n")
    return len(replies) == 1 and min(ratios[:2]) >= MIN_SPEED_RATIO


class Crowd:
    """Concurrent clients. Each has its own seed, and so its own reply, which is first fetched alone."""

    def __init__(self, http: aiohttp.ClientSession, url: str, model: str, clients: int) -> None:
        self._http, self._url, self._model = http, f"{url}/chat/completions", model
        self._clients = range(clients)
        self._expected: list[str] = []
        self._random = random.Random(0)

    async def learn_replies(self) -> None:
        for client in self._clients:
            async with self._http.post(self._url, json=self._body(client)) as response:
                self._expected.append((await response.json())["choices"][0]["message"]["content"])
        if len(set(self._expected)) < len(self._expected):
            sys.exit("Two clients have the same reply, so a mix-up could go unseen.")

    async def wave(self) -> list[Outcome]:
        leavers = self._random.sample(self._clients, round(len(self._clients) * LEAVING_SHARE))
        leave_after = {client: self._random.randint(1, CROWD_TOKENS // 2) for client in leavers}
        return await asyncio.gather(
            *(self._visit(client, leave_after.get(client)) for client in self._clients)
        )

    def _body(self, client: int) -> dict[str, Any]:
        messages = [{"role": "user", "content": f"Tell a story about the number {client}."}]
        sampling = {"temperature": 1.2, "seed": client, "max_tokens": CROWD_TOKENS}
        return {"model": self._model, "messages": messages, **sampling}

    async def _visit(self, client: int, leave_after: int | None) -> Outcome:
        expected, pieces = self._expected[client], []
        try:
            async with self._http.post(self._url, json=self._body(client) | {"stream": True}) as response:
                async for line in response.content:
                    if line.startswith(b"data: [DONE]"):
                        return "whole" if "".join(pieces) == expected else "lost"
                    if line.startswith(b"data: "):
                        pieces.append(json.loads(line[6:])["choices"][0]["delta"].get("content", ""))
                    if not expected.startswith("".join(pieces)):
                        return "mixed"
                    if len(pieces) == leave_after:
                        response.close()
                        return "left"
        except (aiohttp.ClientError, TimeoutError, KeyError):
            return "lost"
        return "lost"


async def send_crowd(model: str, url: str, server: psutil.Process, clients: int, waves: int) -> bool:
    print(f"{clients} clients at once, {LEAVING_SHARE:.0%} leaving in mid-stream\n")
    print("| wave | whole | left | lost | mixed | server, MB | worker, MB |\n" + "| --- " * 7 + "|")
    faults, totals_mb = 0, []
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        crowd = Crowd(http, url, model, clients)
        await crowd.learn_replies()
        for wave in range(1, waves + 1):
            counts = Counter(await crowd.wave())
            memory_mb = [process.memory_info().rss / 1e6 for process in (server, *server.children())]
            cells = [wave, *(counts[name] for name in ("whole", "left", "lost", "mixed"))]
            print("|", " | ".join([*map(str, cells), *(f"{mb:.1f}" for mb in memory_mb)]), "|", flush=True)
            faults += counts["lost"] + counts["mixed"]
            totals_mb.append(sum(memory_mb))
    growth_mb = totals_mb[-1] - totals_mb[0]
    print(f"\n{faults} lost or mixed. Memory changed by {growth_mb:+.1f} MB after the first wave.")
    return not faults and growth_mb <= MAX_GROWTH_MB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--pairs", type=int, default=5, help="races of each kind")
    parser.add_argument("--tokens", type=int, default=128, help="the token cap in those races")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--waves", type=int, default=8)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        # Ignore the user's own settings and key.
        os.environ.update(XDG_CONFIG_HOME=home, STREAMRACE_API_KEY="")
        with serving(f"local:{options.model}") as (url, server):
            fast = compare_speed(options.model, url, options.pairs, options.tokens)
            sound = asyncio.run(send_crowd(options.model, url, server, options.clients, options.waves))
    sys.exit(0 if fast and sound else 1)


if __name__ == "__main__":
    main()
