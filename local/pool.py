"""The pool of worker processes, which keeps local models loaded from one race to the next."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from ..providers.lane import Conditions, Lane
from ..providers.spec import LaneSpec
from .lane import LocalLane
from .voice.client import SpeechWorker
from .worker.messages import DEFAULT_VOICE, DEFAULT_WHISPER, CpuShare, ModelChoice, SpeechChoice, SpeechShares

_Worker = TypeVar("_Worker", LocalLane, SpeechWorker)


class LocalPool:
    def __init__(self) -> None:
        self._models: list[LocalLane] = []
        self.speech_workers: list[SpeechWorker] = []
        """One for each voice pipeline in the current race, in lane order."""
        self._lineup: list[tuple[LocalLane | None, bool]] = []
        """Each lane's local text model, if any, and whether the lane is a voice pipeline."""
        self._solo = False

    async def lanes(self, specs: Sequence[LaneSpec], conditions: Conditions) -> list[Lane]:
        """Return a lane for each local spec, in order, reusing workers. Unneeded workers are closed."""
        spare_models, spare_speech = self._models, self.speech_workers
        self._models, self.speech_workers, self._lineup = [], [], []
        self._solo = conditions.solo
        for spec in specs:
            model = None
            if spec.local:
                model = _reuse(spare_models, LocalLane(_choice(spec)))
                model.conditions, model.cpu_share = conditions, partial(self._cpu_share, spec.pipeline)
                model.turn = sum(each.choice.device in (None, "cuda") for each in self._models)
                self._models.append(model)
            if spec.pipeline:
                speech = _reuse(spare_speech, SpeechWorker(speech_choice(spec)))
                speech.conditions, speech.shares = conditions, partial(self._speech_shares, model)
                self.speech_workers.append(speech)
            self._lineup.append((model, spec.pipeline))
        await asyncio.gather(*(spare.close() for spare in (*spare_models, *spare_speech)))
        return list(self._models)

    async def close(self) -> None:
        await self.lanes([], Conditions())

    def _cpu_share(self, halved: bool) -> CpuShare:
        on_cpu = sum(is_pipeline or _on_cpu(model) for model, is_pipeline in self._lineup)
        return CpuShare(max(on_cpu, 1), self._solo, halved)

    def _speech_shares(self, model: LocalLane | None) -> SpeechShares:
        return SpeechShares(transcription=self._cpu_share(False), synthesis=self._cpu_share(_on_cpu(model)))


def _reuse(spare: list[_Worker], new: _Worker) -> _Worker:
    """Take a spare worker that already has the same model loaded, or else use `new`."""
    index = next((index for index, kept in enumerate(spare) if kept.choice == new.choice), None)
    return new if index is None else spare.pop(index)


def _on_cpu(model: LocalLane | None) -> bool:
    return model is not None and model.device in (None, "cpu")


def _choice(spec: LaneSpec) -> ModelChoice:
    options = spec.entry.options
    return ModelChoice(
        spec.model, spec.api == "embeddings", options.device, options.precision, options.trust_remote_code
    )


def speech_choice(spec: LaneSpec) -> SpeechChoice:
    options = spec.entry.options
    return SpeechChoice(
        options.whisper or DEFAULT_WHISPER, options.voice or DEFAULT_VOICE, options.device, options.language
    )
