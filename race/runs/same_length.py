"""Works out `same_length_ms` in a load test, where the lanes finish the same request at different times."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from ..figures.tally import wait_before
from ..metrics.definitions import METRICS, as_waited
from ..metrics.metric import Metric
from ..metrics.trace import Trace

_METRICS = (METRICS["same_length_ms"], as_waited(METRICS["same_length_ms"]))
# A lane that runs further ahead than this has no figure for the extra requests, so that memory stays flat.
_MOST_WAITING = 2000


class _Answer(NamedTuple):
    length: int
    lengths: "array[int]"
    ms: "array[float]"
    """The answer's length after each chunk, and the chunk's time from t0."""
    waits: dict[Metric, float]


class SameLength:
    def __init__(self, lanes: int) -> None:
        self._lanes = lanes
        self._waiting: dict[int, dict[int, _Answer | None]] = {}
        self.ms: dict[int, float] = {}
        """Each request's figure, by its number times the lanes, plus its lane."""

    def add(
        self, number: int, lane: int, trace: Trace, wait_ms: float
    ) -> Iterator[tuple[int, Metric, float]]:
        """Takes a finished request. Once every lane has finished it, yields each lane's figures."""
        if number not in self._waiting and len(self._waiting) >= _MOST_WAITING:
            return
        answers = self._waiting.setdefault(number, {})
        is_timed = trace.answered and trace.answer_length and not trace.is_backchannel
        answers[lane] = _answer(trace, wait_ms) if is_timed else None
        if len(answers) < self._lanes:
            return
        whole = {lane: answer for lane, answer in self._waiting.pop(number).items() if answer}
        shortest = min((answer.length for answer in whole.values()), default=0)
        for each, answer in whole.items():
            ms = self.ms[number * self._lanes + each] = answer.ms[bisect_left(answer.lengths, shortest)]
            yield from ((each, metric, ms + wait) for metric, wait in answer.waits.items())

    def end_step(self) -> None:
        """Forgets the requests that some lane never sent."""
        self._waiting.clear()


def _answer(trace: Trace, wait_ms: float) -> _Answer:
    chunks, t0 = trace.answer_chunks, (trace.sent_at or 0) + trace.paused_s
    return _Answer(
        trace.answer_length,
        array("L", [count - trace.leading_space for count in chunks.characters]),
        array("d", [(at - t0) * 1000 for at in chunks.at]),
        {metric: wait_before(metric, trace, wait_ms) for metric in _METRICS},
    )
