"""Shared parts of the benchmarks: the paced server, a process monitor and a pseudo-terminal."""

import argparse
import fcntl
import json
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
import urllib.request
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from streamrace import open_run
from streamrace.race.metrics.statistics import percentile
from streamrace.race.results.result import results_of
from streamrace.race.runs.playback import Playback
from streamrace.race.runs.run_file import each_record

STREAMRACE = [str(Path(sys.executable).with_name("streamrace"))]
_SYNC_QUERY, _SYNC_SUPPORTED, _FRAME_START = b"\x1b[?2026$p", b"\x1b[?2026;2$y", b"\x1b[?2026h"


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    own = Path(__file__).with_name("pacer.py")
    parser.add_argument(
        "--pacer", type=Path, default=own, help="another server with the same scripts and log"
    )
    return parser


@contextmanager
def scratch_home() -> Iterator[Path]:
    """A temporary home folder, so that the user's runs and settings are neither read nor changed."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_DATA_HOME=folder, XDG_CONFIG_HOME=folder)
        # Otherwise every start-up time would include compiling its imports.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        yield Path(folder)


class Errors(NamedTuple):
    first_token_ms: list[float]
    gap_ms: list[float]


class Pacer:
    """A client of the paced server, which logs when it really sent each chunk."""

    def __init__(self, url: str) -> None:
        self.url = url

    def lanes(self, count: int, script: str) -> list[str]:
        return [f"openai:l{index}-{script}@{self.url}" for index in range(count)]

    def truth(self) -> dict[str, Any]:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url.removesuffix("/v1") + "/truth", timeout=30) as reply:
            return {request["id"]: request for request in json.load(reply)}

    def errors(self, arrivals: dict[str, list[float]], truth: dict[str, Any] | None = None) -> Errors:
        """Compares measured chunk times with the server's. `arrivals` is in ms, by response or request id."""
        truth, errors = truth or self.truth(), Errors([], [])
        by_key = truth | {request["request_id"]: request for request in truth.values()}
        for key, measured in arrivals.items():
            request = by_key[key]
            true = [(sent - request["received"]) * 1000 for sent in request["sent"]]
            offsets = [ours - theirs for ours, theirs in zip(measured, true, strict=len(measured) > 1)]
            errors.first_token_ms.append(abs(offsets[0]))
            errors.gap_ms.extend(abs(later - earlier) for earlier, later in pairwise(offsets))
        return errors


@contextmanager
def pacer(script: Path) -> Iterator[Pacer]:
    if not script.is_file():
        sys.exit(f"There is no paced server at {script}. Name one with --pacer.")
    with subprocess.Popen([sys.executable, str(script)], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Pacer(process.stdout.readline().strip())
        finally:
            process.terminate()


def saved_results(path: Path) -> list[dict[str, Any]]:
    return list(map(vars, open_run(path).results))


def loaded_results(path: Path) -> Iterator[dict[str, Any]]:
    return map(vars, results_of(Playback.open(path).final, each_record(path)))


def arrivals(found: Iterable[dict[str, Any]]) -> dict[str, list[float]]:
    return {result["response_id"]: result["chunk_ms"] for result in found}


class Footprint:
    """The CPU time and peak memory of a process and its descendants."""

    def __init__(self, process: subprocess.Popen[Any]) -> None:
        self._root = psutil.Process(process.pid)
        self.cpu_s: dict[int, float] = {}
        """CPU seconds by process id, with the root process first."""
        self.peak_mb = 0.0
        self.status: int | None = None

    def sample(self) -> None:
        with suppress(psutil.Error):
            processes = [self._root, *self._root.children(recursive=True)]
            self.peak_mb = max(self.peak_mb, sum(each.memory_info().rss for each in processes) / 1e6)
            self.cpu_s |= {each.pid: sum(each.cpu_times()[:2]) for each in processes}


def watched(command: list[str], seconds: float = 600, every_s: float = 0.2) -> Footprint:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as process:
        footprint, deadline = Footprint(process), time.monotonic() + seconds
        while process.poll() is None and time.monotonic() < deadline:
            footprint.sample()
            time.sleep(every_s)
        process.kill()
    footprint.status = process.returncode
    return footprint


def spread(values: list[float]) -> str:
    return f"{percentile(values, 50):.2f} / {percentile(values, 99):.2f}"


class Terminal:
    """A pseudo-terminal that reads a program's output and counts its frames."""

    def __init__(self, master: int, process: subprocess.Popen[bytes]) -> None:
        self._master, self.process = master, process
        self.frames = 0

    def send(self, keys: str) -> None:
        os.write(self._master, keys.encode())

    def resize(self, columns: int, rows: int) -> None:
        termios.tcsetwinsize(self._master, (rows, columns))
        self.process.send_signal(signal.SIGWINCH)

    def read(self, seconds: float, until: str | None = None) -> bool:
        """Reads output. Returns whether `until` appeared or, without `until`, whether the program ended."""
        deadline, tail = time.perf_counter() + seconds, b""
        while (left := deadline - time.perf_counter()) > 0:
            if not select.select([self._master], [], [], left)[0]:
                break
            try:
                data = os.read(self._master, 1 << 16)
            except OSError:
                return until is None
            if _SYNC_QUERY in data:
                os.write(self._master, _SYNC_SUPPORTED)
            self.frames += (tail[1 - len(_FRAME_START) :] + data).count(_FRAME_START)
            tail = tail[-64:] + data
            if until and until.encode() in tail:
                return True
        return False


@contextmanager
def terminal(command: list[str], columns: int = 160, rows: int = 48) -> Iterator[Terminal]:
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
    env = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    with subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, env=env) as process:
        os.close(slave)
        try:
            yield Terminal(master, process)
        finally:
            process.kill()
            os.close(master)
