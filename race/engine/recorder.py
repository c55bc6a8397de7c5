"""Writes the engine's records to the run file, and then to the parent process."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

from ...providers.events import LaneEvent
from ...providers.lane import now
from ..records import Record, RunEvent, SaveFailed, encode_line

# Short enough that a kill loses next to nothing, long enough that a busy race costs few writes.
_BATCH_S = 0.015


class Recorder:
    """Writes on two threads, so that neither a slow disk nor a paused screen delays a timestamp."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe = pipe
        self._disk_thread = ThreadPoolExecutor(1)
        self._pipe_thread = ThreadPoolExecutor(1)
        self._lines: list[bytes] = []
        self._origin = 0.0
        self._file: BinaryIO | None = None
        self.copy: list[bytes] | None = None
        """While it is a list, it gets every line too."""

    def begin(self, origin: float, path: bytes | None) -> None:
        self._origin = origin
        if path is not None:
            self._disk_thread.submit(self._open, path)

    def record(self, round_: int, lane: int | None, at: float, event: LaneEvent | RunEvent) -> None:
        self.forward(encode_line(Record(round((at - self._origin) * 1e6) / 1e6, round_, lane, event)))

    def forward(self, lines: bytes) -> None:
        if not self._lines:
            asyncio.get_running_loop().call_later(_BATCH_S, self._flush)
        self._lines.append(lines)
        if self.copy is not None:
            self.copy.append(lines)

    def clock(self) -> float:
        return now() - self._origin

    def end(self) -> None:
        self._flush()
        self._disk_thread.submit(self._close_file)

    def close(self) -> None:
        self._disk_thread.shutdown()
        self._pipe_thread.shutdown()

    def _flush(self) -> None:
        if self._lines:
            batch, self._lines = b"".join(self._lines), []
            self._disk_thread.submit(self._save, batch)

    def _open(self, path: bytes) -> None:
        try:
            self._file = open(path, "ab")  # noqa: PTH123, SIM115
        except OSError as error:
            self._give_up_file(error)

    def _save(self, batch: bytes) -> None:
        if self._file:
            try:
                self._file.write(batch)
                self._file.flush()
            except OSError as error:
                self._give_up_file(error)
        self._pipe_thread.submit(self._send, batch)

    def _give_up_file(self, error: OSError) -> None:
        self._close_file()
        self._pipe_thread.submit(self._send, encode_line(Record(0, 0, None, SaveFailed(str(error.strerror)))))

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            with contextlib.suppress(OSError):  # It would only repeat a failed write.
                file.close()

    def _send(self, batch: bytes) -> None:
        with contextlib.suppress(OSError):  # The parent has exited, and the file has every record.
            self._pipe.write(batch)
            self._pipe.flush()
