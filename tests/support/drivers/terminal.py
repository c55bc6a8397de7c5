"""Runs a command with a pseudo-terminal as its controlling terminal, as a user's shell does."""

import fcntl
import os
import pty
import select
import subprocess
import termios
from contextlib import contextmanager, suppress

from commands import wait_for


class Terminal:
    def __init__(self, master, process):
        self.master, self.process, self.shown = master, process, b""

    def _read(self):
        with suppress(OSError):  # The program has closed its end.
            while select.select([self.master], [], [], 0)[0] and (data := self.master.read(1 << 16)):
                self.shown += data

    def until(self, condition, seconds=180):
        wait_for(lambda: self._read() or condition(), seconds)

    def ended(self):
        return self.process.poll() is not None


@contextmanager
def terminal(command, cwd=None):
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (40, 140))
    with (
        os.fdopen(master, "r+b", buffering=0) as ours,
        subprocess.Popen(
            list(map(str, command)),
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=cwd,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        ) as process,
    ):
        os.close(slave)
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
