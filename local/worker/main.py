"""The worker process: holds a text model or a pipeline's speech models, and runs one job at a time."""

import gc
import os
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import msgspec
import psutil

from ...common.pipes import claim_pipes
from ...common.text import excerpt
from ...providers.errors import LaneError
from ...providers.events import Failure, Heard, LaneEvent
from ...providers.lane import now
from . import messages
from .messages import Command, Job, Response, encode_line

NICENESS = 10
ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TOKENIZERS_PARALLELISM": "false",
    # numpy's BLAS routines are not used, so it needs no thread pool.
    "OPENBLAS_NUM_THREADS": "1",
    # By default torch's idle threads spin for so long that they take a core from another lane.
    "GOMP_SPINCOUNT": "10000",
    "KMP_BLOCKTIME": "1",
}


class Worker:
    def __init__(self, commands: BinaryIO, responses: BinaryIO) -> None:
        self._commands, self._responses = commands, responses
        self._queue: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self._latest_id = self._running_id = 0

    def serve(self) -> None:
        threading.Thread(target=self._read_commands, daemon=True).start()
        while True:
            command = self._queue.get()
            self._running_id = command.job_id
            if command.job is None or self._cancelled():
                continue
            failure = None
            try:
                self._run_job(command.job)
            except Exception as error:
                failure = explain(error)
            self._emit(now(), failure)

    def _run_job(self, job: Job) -> None:
        match job:
            case messages.Load():
                began = now()
                # Imported late, with the pipes out of the libraries' reach and the parent being watched.
                with gc_paused():
                    from ..text.loading import load_model

                    self._model = load_model(job, self._emit, began)
            case messages.Prepare(request, share):
                self._start = self._model.prepare(request, share, self._emit, self._cancelled)
            case messages.Start():
                self._start()
            case messages.LoadSpeech():
                with gc_paused():
                    from ..voice.models import SpeechModels

                    self._speech = SpeechModels(job, self._emit)
            case messages.PrepareSpeech(share):
                self._speech.prepare(share, self._emit)
            case messages.Transcribe(pcm):
                transcript = self._speech.whisper.transcribe(pcm)
                self._emit(now(), Heard(transcript))
            case messages.Synthesize(text):
                for audio in self._speech.voice.synthesize(text):
                    self._emit(now(), audio)

    def _read_commands(self) -> None:
        try:
            for line in self._commands:
                command = msgspec.json.decode(line, type=Command)
                self._latest_id = command.job_id
                self._queue.put(command)
        finally:
            # The pipe closes however the parent exits, and this thread sees that even if the model is busy.
            os._exit(0)

    def _cancelled(self) -> bool:
        return self._latest_id != self._running_id

    def _emit(self, at: float, event: LaneEvent | None) -> None:
        self._responses.write(encode_line(Response(self._running_id, at, event)))
        self._responses.flush()


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause garbage collection while loading, then freeze the heap, which is long-lived and slow to scan.

    A later full collection would stall between two tokens.
    """
    gc.disable()
    try:
        yield
        # A start from the cache leaves too little garbage to be worth the wait.
        if "torch" in sys.modules:
            gc.collect()
    finally:
        gc.freeze()
        gc.enable()


def explain(error: Exception) -> Failure:
    if isinstance(error, LaneError):
        return error.failure
    detail = excerpt(str(error), 400)
    # torch has an out-of-memory exception class only for CUDA.
    if isinstance(error, MemoryError) or "out of memory" in detail or "can't allocate memory" in detail:
        return Failure(
            f"The model ran out of memory. {detail}".strip(),
            "Lower --max-tokens, shorten the prompt, or race fewer or smaller local models.",
        )
    return Failure(
        f"The model raised {type(error).__name__}: {detail}",
        "Check that the model's files are intact and that this version of transformers can run it.",
    )


def lower_priority() -> None:
    # The engine timestamps the other lanes' chunks, so it must get a core as soon as it needs one.
    process = psutil.Process()
    if sys.platform == "win32":
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        process.nice(process.nice() + NICENESS)


def main() -> None:
    # Ctrl-C reaches the whole process group, and the parent decides how to handle it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    lower_priority()
    Worker(*claim_pipes()).serve()


if __name__ == "__main__":
    main()
