"""The pool of worker processes, which keeps local models loaded from one race to the next."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from ..providers.lane import Conditions, Lane
from ..providers.spec import LaneSpec
from .lane import LocalLane
from .voice.client import SpeechWorker
from .worker.messages import DEFAULT_VOICE, DEFAULT_WHISPER, CpuShare, ModelChoice, SpeechChoice

_Worker = TypeVar("_Worker", LocalLane, SpeechWorker)
_Entrant = tuple[LocalLane | None, SpeechWorker | None]


class LocalPool:
    def __init__(self) -> None:
        self._models: list[LocalLane] = []
        self.speech_workers: list[SpeechWorker] = []
        """One for each voice pipeline in the current race, in lane order."""

    async def lanes(self, specs: Sequence[LaneSpec], conditions: Conditions) -> list[Lane]:
        """Return a lane for each local spec, in order, reusing workers. Unneeded workers are closed."""
        spare_models, spare_speech = self._models, self.speech_workers
        self._models, self.speech_workers = [], []
        lineup: list[_Entrant] = []
        for spec in specs:
            model = _reuse(spare_models, LocalLane(_choice(spec))) if spec.local else None
            speech = _reuse(spare_speech, SpeechWorker(speech_choice(spec))) if spec.pipeline else None
            lineup.append((model, speech))
            share = partial(_cpu_share, lineup, lineup[-1], conditions.solo)
            if model:
                model.conditions, model.cpu_share = conditions, share
                model.turn = sum(each.choice.device in (None, "cuda") for each in self._models)
                self._models.append(model)
            if speech:
                speech.conditions, speech.cpu_share = conditions, share
                self.speech_workers.append(speech)
        await asyncio.gather(*(spare.close() for spare in (*spare_models, *spare_speech)))
        return list(self._models)

    async def close(self) -> None:
        await self.lanes([], Conditions())


def _reuse(spare: list[_Worker], new: _Worker) -> _Worker:
    """Take a spare worker that already has the same model loaded, or else use `new`."""
    index = next((index for index, kept in enumerate(spare) if kept.choice == new.choice), None)
    return new if index is None else spare.pop(index)


def _cpu_share(lineup: list[_Entrant], own: _Entrant, solo: bool) -> CpuShare:
    lanes = sum(_users_of_cpu(*each) > 0 for each in lineup)
    return CpuShare(max(lanes, 1), solo, halved=_users_of_cpu(*own) > 1)


def _users_of_cpu(model: LocalLane | None, speech: SpeechWorker | None) -> int:
    return bool(model and model.device in (None, "cpu")) + bool(speech)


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
