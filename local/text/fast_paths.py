"""Tries each fast path at load, on this card and this model, and keeps those that are right and no slower."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from statistics import median

import numpy as np
import torch

from ...common.text import excerpt, first_line, last_line
from ...providers.events import Progress
from ...providers.lane import Emit, now
from ...providers.request import Settings
from ...providers.spec import Precision
from ..decoders.base import Array, Decoder, on_host
from ..decoders.recording import Recorder, RecordingDecoder
from ..worker.messages import EVERY_PATH, TRYING
from .card_sampling import CardSampler
from .sampling import Sampler

TRIAL_TEXT = "The tide came in at six, and the boats in the harbour rose with it, one after another. " * 70
# The steps pass position 1,024. There a longer graph takes over, the fused attention loops a second time,
# and Gemma's window has begun to slide.
PROMPT_TOKENS = 1020
STEPS = 10
# Rounding alone stays well under these. A broken step is off by about as much as the logits vary.
MAX_ERROR = {"fp32": 0.01, "fp16": 0.03, "bf16": 0.1}
# A path that seems this little slower is kept, so that noise does not change the choice between launches.
TIMING_SLACK = 1.05
TRIAL_SETTINGS = (Settings(), Settings(temperature=1.5, seed=1), Settings(temperature=1.5, top_p=0.9, seed=2))
# Rounding can tip a draw onto the next token.
MAX_OTHER_DRAWS = 2
CARD_SAMPLING = "sampling on the card"


class Unfit(Exception):
    """A fast path ran, but was wrong or slow."""


class Trials:
    def __init__(
        self, tokens: list[int], context: int, precision: Precision, crashed: Mapping[str, str], emit: Emit
    ) -> None:
        """`tokens` are TRIAL_TEXT's. `crashed` has the paths that broke an earlier worker, with the cause."""
        self.notes: list[str] = []
        self._tokens = tokens[: min(PROMPT_TOKENS + STEPS, context)]
        self._max_error, self._crashed, self._emit = MAX_ERROR[precision], crashed, emit

    def fastest(self, plain: Decoder, paths: Mapping[str, Callable[[], Decoder]]) -> Decoder:
        """The best of `plain` and the paths, which come in the order of the speed that they should have."""
        best = plain
        expected, best_step_s = self._run(plain)
        if not np.isfinite(expected).all():
            return plain  # The warm-up reports the overflow.
        for name in self._untried(*paths):
            with self._trying(name, best):
                decoder = paths[name]()
                logits, step_s = self._run(decoder)
                if not (error := _relative_error(logits, expected)) <= self._max_error:
                    raise Unfit(f"its logits were off by {error:.0%}" if error > 0 else "it overflowed")
                _require_no_slower(step_s, best_step_s)
                best, best_step_s = decoder, step_s
        return best

    def card_sampler(self, decoder: Decoder, record: Recorder) -> CardSampler | None:
        if not isinstance(decoder, RecordingDecoder):
            return None
        for name in self._untried(CARD_SAMPLING):
            with self._trying(name, decoder):
                card = CardSampler(decoder, self._start(decoder), record)
                gaps = [self._compare_sampling(card, decoder, settings) for settings in TRIAL_SETTINGS]
                _require_no_slower(*map(median, zip(*gaps, strict=True)))
                return card
        return None

    def _untried(self, *names: str) -> Iterator[str]:
        for name in names:
            if blamed := next((each for each in (EVERY_PATH, name) if each in self._crashed), None):
                self._drop(blamed, f"the model's process had to be restarted. {self._crashed[blamed]}")
            else:
                yield name

    @contextmanager
    def _trying(self, name: str, fallback: Decoder) -> Iterator[None]:
        """If this raises or the process dies, the lane starts another worker that leaves the path out."""
        self._emit(now(), Progress(TRYING + name))
        try:
            yield
        except Exception as error:
            # The Triton compiler quotes its source first, and gives the cause last.
            line = last_line(error) if "Compilation" in type(error).__name__ else first_line(error)
            self._drop(name, line if isinstance(error, Unfit) else f"{type(error).__name__}: {line}")
            # A bad kernel or capture can leave the GPU unusable to this process, which shows here.
            torch.cuda.empty_cache()
            self._run(fallback)

    def _drop(self, name: str, cause: str) -> None:
        ending = f": {excerpt(cause, 300).rstrip('.')}."
        # A path that builds on another fails with it, which is said once.
        if not any(note.endswith(ending) for note in self.notes):
            self.notes.append(f"This lane runs without {name}{ending}")

    def _run(self, decoder: Decoder) -> tuple[Array, float]:
        """The logits of the steps after the prompt, and the time that one takes."""
        prompt, chunk = self._tokens[:-STEPS], decoder.prefill_chunk
        decoder.reserve(len(self._tokens), threads=1)
        decoder.rewind(0)
        for start in range(0, len(prompt), chunk):
            on_host(decoder.feed(prompt[start : start + chunk]))
        logits, stamps = [], [now()]
        for token in self._tokens[-STEPS:]:
            logits.append(on_host(decoder.feed([token])).copy())
            stamps.append(now())
        decoder.rewind(0)
        return np.stack(logits), _median_gap(stamps)

    def _start(self, decoder: RecordingDecoder) -> torch.Tensor:
        decoder.rewind(0)
        return decoder.feed(self._tokens[:2])

    def _compare_sampling(
        self, card: CardSampler, decoder: RecordingDecoder, settings: Settings
    ) -> tuple[float, float]:
        """Sample a reply on the card, and have the host follow it. Return the time a token took on each."""
        logits = self._start(decoder)
        drawn = [(token, now()) for token in card.tokens(logits, Sampler(settings, len(logits)), STEPS)]
        logits, host, other_draws, stamps = self._start(decoder), Sampler(settings, len(logits)), 0, []
        for token, _ in drawn:
            other_draws += host.choose(on_host(logits)) != token
            stamps.append(now())
            if token is None or other_draws > MAX_OTHER_DRAWS:
                raise Unfit("it drew other tokens than the host does")
            logits = decoder.feed([token])
        return _median_gap([at for _, at in drawn]), _median_gap(stamps)


def _relative_error(actual: Array, expected: Array) -> float:
    """The error against the spread of the logits. A constant added to all of a step's changes nothing."""
    actual, expected = (each - each.mean(1, keepdims=True) for each in (actual, expected))
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def _median_gap(stamps: list[float]) -> float:
    return median(later - earlier for earlier, later in pairwise(stamps))


def _require_no_slower(step_s: float, other_s: float) -> None:
    if step_s > other_s * TIMING_SLACK:
        raise Unfit(f"a token took {step_s * 1000:.2f} ms with it, and {other_s * 1000:.2f} ms without")
