"""A private Ollama server on loopback, for the local benchmark to compare with."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import psutil
from local_stock import Timing

from streamrace.providers.lane import now

MODEL = "rival"
CONTEXT = 4096


@dataclass(frozen=True)
class Ollama:
    session: aiohttp.ClientSession
    threads: int
    template: Callable[[str], str]

    async def time(self, prompt: str, tokens: int) -> Timing:
        # Send another prompt first, to evict this one from Ollama's prefix cache.
        await self._generate("x", 1)
        return await self._generate(self.template(prompt), tokens)

    async def time_from_cold(self, prompt: str, tokens: int) -> Timing:
        """Counts the model's loading too. The server itself is already running."""
        (await self.session.post("/api/generate", json={"model": MODEL, "keep_alive": 0})).release()
        async with asyncio.timeout(60):
            while (await (await self.session.get("/api/ps")).json())["models"]:
                await asyncio.sleep(0.1)
        await asyncio.sleep(1)  # Its runner process takes a moment to exit.
        return await self._generate(self.template(prompt), tokens)

    async def _generate(self, prompt: str, tokens: int) -> Timing:
        options = {"temperature": 0, "repeat_penalty": 1, "num_predict": tokens}
        options |= {"num_ctx": CONTEXT, "num_thread": self.threads, "num_gpu": 0}
        body = {"model": MODEL, "prompt": prompt, "raw": True, "options": options}
        stamps: list[float] = []
        sent = now()
        async with self.session.post("/api/generate", json=body) as response:
            async for line in response.content:
                at = now()
                # It sends a chunk for each token, and then one that says it is done.
                if not json.loads(line)["done"] or not stamps:
                    stamps.append(at)
        return Timing.of(sent, stamps, len(stamps))


@asynccontextmanager
async def serve_q8(
    program: str, folder: Path, threads: int, template: Callable[[str], str]
) -> AsyncIterator[Ollama]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    with TemporaryDirectory() as home:
        environment = os.environ | {"HOME": home, "USERPROFILE": home, "OLLAMA_MODELS": f"{home}/models"}
        environment |= {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "OLLAMA_NUM_PARALLEL": "1"}
        # Ollama does not follow the links that the hub's cache is made of.
        shutil.copytree(folder, Path(home, "source"))
        Path(home, "Modelfile").write_text("FROM ./source\n")
        server = psutil.Popen(
            [program, "serve"], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        try:
            async with aiohttp.ClientSession(f"http://{host}", raise_for_status=True) as session:
                await _wait_until_up(session)
                create = [program, "create", MODEL, "--quantize", "q8_0"]
                subprocess.run(create, cwd=home, env=environment, check=True, capture_output=True)
                yield Ollama(session, threads, template)
        finally:
            for process in [*server.children(recursive=True), server]:
                process.kill()
            server.wait()


async def _wait_until_up(session: aiohttp.ClientSession) -> None:
    async with asyncio.timeout(60):
        while True:
            with suppress(aiohttp.ClientConnectionError):
                async with session.get("/api/version"):
                    return
            await asyncio.sleep(0.1)
