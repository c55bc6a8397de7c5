"""The worker process: it holds a text model or a pipeline's speech models, and does one job at a time."""

import gc
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

import msgspec
import psutil

from ...common.text import excerpt
from ...providers.errors import LaneError
from ...providers.events import Failure, LaneEvent
from ...providers.lane import now
from .messages import Answer, Finished, Job, Load, LoadSpeech, Order, Prepare, Report, Start, encode_line

if TYPE_CHECKING:
    from ..text.loading import LoadedModel
    from ..voice.models import SpeechModels

NICENESS = 10
ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TOKENIZERS_PARALLELISM": "false",
    # numpy's matrix routines are not used, so their threads need not exist.
    "OPENBLAS_NUM_THREADS": "1",
    # By default torch's idle threads spin for so long that they take a core from another lane.
    "GOMP_SPINCOUNT": "10000",
    "KMP_BLOCKTIME": "1",
}


class Worker:
    def __init__(self, orders: BinaryIO, answers: BinaryIO) -> None:
        self._orders = orders
        self._answers = answers
        self._queue: queue.SimpleQueue[Order] = queue.SimpleQueue()
        self._latest = 0
        self._current = 0
        self._model: LoadedModel | None = None
        self._speech: SpeechModels | None = None
        self._start: Callable[[], None] | None = None

    def serve(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            order = self._queue.get()
            self._current = order.number
            if order.job is None or self._cancelled():
                continue
            failure = None
            try:
                self._do(order.job)
            except Exception as error:
                failure = explain(error)
            self._write(Finished(order.number, failure))

    def _do(self, job: Job) -> None:
        if isinstance(job, Load):
            began = now()
            # Imported late: by now the pipes are safe from the libraries, and the parent is watched.
            with lasting_objects():
                from ..text.loading import load_model

            self._model = load_model(job.choice, job.share, self._emit, began)
            settle_memory()
        elif isinstance(job, LoadSpeech):
            with lasting_objects():
                from ..voice.models import SpeechModels

            self._speech = SpeechModels(job, self._emit)
            settle_memory()
        elif isinstance(job, Prepare):
            assert self._model
            self._start = self._model.prepare(job.request, job.share, self._emit, self._cancelled)
        elif isinstance(job, Start):
            assert self._start
            self._start()
        else:
            assert self._speech
            self._speech.do(job, self._emit)

    def _listen(self) -> None:
        try:
            for line in self._orders:
                order = msgspec.json.decode(line, type=Order)
                self._latest = order.number
                self._queue.put(order)
        finally:
            # The pipe closes however the parent ends, and this thread sees it whatever the model is doing.
            os._exit(0)

    def _cancelled(self) -> bool:
        return self._latest != self._current

    def _emit(self, at: float, event: LaneEvent) -> None:
        self._write(Report(self._current, at, event))

    def _write(self, answer: Answer) -> None:
        self._answers.write(encode_line(answer))
        self._answers.flush()


@contextmanager
def lasting_objects() -> Iterator[None]:
    """What libraries make as they are imported is not garbage, and sweeping it again and again is slow."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def settle_memory() -> None:
    """A full collection of the libraries' objects would show as a stall between two tokens."""
    gc.collect()
    gc.freeze()


def explain(error: Exception) -> Failure:
    if isinstance(error, LaneError):
        return error.failure
    words = excerpt(str(error), 400)
    # torch has a class for this only on CUDA.
    if isinstance(error, MemoryError) or "out of memory" in words or "can't allocate memory" in words:
        return Failure(
            f"The model ran out of memory. {words}".strip(),
            "Lower --max-tokens, shorten the prompt, or race fewer or smaller local models.",
        )
    return Failure(
        f"The model raised {type(error).__name__}: {words}",
        "Check that the model's files are whole and that this version of transformers can run it.",
    )


def claim_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Take stdin and stdout for ourselves, so that no library, even in C, can read or write them."""
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return orders, answers


def yield_to_the_engine() -> None:
    """The engine stamps the other lanes' chunks, so it must get a core the moment it wants one."""
    process = psutil.Process()
    if sys.platform == "win32":
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        process.nice(process.nice() + NICENESS)


def main() -> None:
    # Ctrl-C reaches the whole process group, and what it means is for the parent to say.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    yield_to_the_engine()
    Worker(*claim_pipes()).serve()


if __name__ == "__main__":
    main()
