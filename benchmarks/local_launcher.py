"""Runs `streamrace run` on a local lane afresh for each measurement, as a user does."""

import subprocess
import time
from pathlib import Path
from typing import Any

import click
from rig import STREAMRACE, saved_results


class Launcher:
    def __init__(self, model: str, device: str, saved: Path) -> None:
        self._saved = saved
        lane = [f"local:{model}", "--set", f"1.device={device}"]
        self._command = [*STREAMRACE, "run", *lane, "--save", str(saved)]

    def results(self, prompt: str, tokens: int, *options: str) -> list[dict[str, Any]]:
        self._launch(prompt, tokens, *options).wait()
        results = saved_results(self._saved)
        if errors := [result["error"] for result in results if result["status"] != "ok"]:
            raise click.ClickException(f"The lane failed: {errors[0]}")
        return results

    def seconds_to_first_token(self, prompt: str, tokens: int) -> float:
        """Counts from the command's start until the first token is in the run file."""
        began = time.perf_counter()
        with self._launch(prompt, tokens) as process:
            while process.poll() is None:
                if self._saved.exists() and b'"type":"text"' in self._saved.read_bytes():
                    return time.perf_counter() - began
                time.sleep(0.01)
        raise click.ClickException("The lane gave no token.")

    def _launch(self, prompt: str, tokens: int, *options: str) -> subprocess.Popen[bytes]:
        self._saved.unlink(missing_ok=True)
        command = [*self._command, "-p", prompt, "--max-tokens", str(tokens), *options]
        quiet = subprocess.DEVNULL
        return subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
