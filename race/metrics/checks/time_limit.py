"""Runs a user's pattern or schema in another process, since either can take for ever on some answer."""

import atexit
import contextlib
import json
import subprocess
import sys
import threading
from collections import Counter
from functools import lru_cache
from typing import Literal

Finding = Literal["holds", "fails", "too slow", "unusable"]

LIMIT_S = 1.0
# A rule that keeps running out of time gets less of it, so that many answers do not add up to a hang.
_STRIKES, _SHORT_LIMIT_S = 3, 0.05


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._timeouts: Counter[str] = Counter()

    def ask(self, kind: str, rule: str, answer: str) -> tuple[Finding, str]:
        with self._lock:
            process = self._process = self._process or subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C cancels a race, whose answers are still graded.
            )
            assert process.stdin
            assert process.stdout
            limit_s = LIMIT_S if self._timeouts[rule] < _STRIKES else _SHORT_LIMIT_S
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(json.dumps([kind, rule, answer, limit_s]).encode() + b"\n")
                process.stdin.flush()
            if line := process.stdout.readline():
                return tuple(json.loads(line))
            self._timeouts[rule] += 1
            self.close()
            return "too slow", ""

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()


_worker = _Worker()
atexit.register(_worker.close)


@lru_cache(maxsize=4096)
def apply_rule(kind: Literal["pattern", "schema"], rule: str, answer: str) -> tuple[Finding, str]:
    """The finding and its detail. A schema and its answer are JSON text."""
    return _worker.ask(kind, rule, answer)
