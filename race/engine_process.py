"""Starts the engine's process, and moves bytes through its pipes.

It imports almost nothing, so that a command can start the engine first and let both load at once.
"""

import contextlib
import os
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import IO

from ..common.text import last_line

_GRACE_S = 5


class EngineProcess:
    """The engine's process. Threads read and write its pipes, so that the caller never blocks."""

    def __init__(self, on_records: Callable[[], None] = lambda: None) -> None:
        self._used = False
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            # -P, or a file in the user's folder could stand in for one of our imports.
            [sys.executable, "-P", "-m", f"{__package__}.engine.main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            # Ctrl-C and a closed terminal are for the parent; the engine follows when its input closes.
            start_new_session=True,
        )
        self.output: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        """Batches of whole lines, then None once the engine has exited."""
        self._commands: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._threads = [
            threading.Thread(target=self._read, args=(self._child.stdout, on_records), daemon=True),
            threading.Thread(target=self._write, args=(self._child.stdin,), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def send(self, command: bytes) -> None:
        self._used = True
        self._commands.put(command)

    def discard_if_unused(self) -> None:
        if not self._used and self._child.returncode is None:
            self.stop()

    def stop(self) -> str:
        """Ends the engine, and returns the cause of its exit."""
        self._commands.put(None)
        try:
            self._child.wait(_GRACE_S if self._used else 0)
        except subprocess.TimeoutExpired:
            self._child.kill()
        code = self._child.wait()
        for thread in self._threads:
            thread.join()
        with self._errors:
            self._errors.seek(0)
            last_error = last_line(self._errors.read().decode(errors="replace"))
        return f"killed by signal {-code}" if code < 0 else last_error or f"exit status {code}"

    def _read(self, pipe: IO[bytes], on_records: Callable[[], None]) -> None:
        unfinished = bytearray()
        with pipe:
            while data := os.read(pipe.fileno(), 1 << 18):
                whole, newline, rest = data.rpartition(b"\n")
                if newline:
                    self.output.put(bytes(unfinished) + whole)
                    unfinished.clear()
                    on_records()
                unfinished += rest
        self.output.put(None)
        on_records()

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:  # A dead engine is noticed by the reader.
            while command := self._commands.get():
                pipe.write(command)
                pipe.flush()
