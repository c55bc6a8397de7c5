"""Loads a model by name, from the cache if it is there, and warms it up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...providers.events import Facts, Note, Progress
from ...providers.lane import Emit, now
from ...providers.request import Request
from ..devices import Placement, candidate_devices, loading_in_turn, thread_budget, usage_facts
from ..worker.messages import CpuShare, Load
from .chat import ChatModel
from .model_cache import CachedModel

if TYPE_CHECKING:
    from .embeddings import EmbeddingModel


@dataclass(frozen=True)
class LoadedModel:
    model: "ChatModel | EmbeddingModel"
    load_s: float
    notes: list[str]

    def prepare(
        self, request: Request, share: CpuShare, emit: Emit, cancelled: Callable[[], bool]
    ) -> Callable[[], None]:
        """Prepare a request. Facts and notes are repeated each round, since each run file is standalone."""
        placement = self.model.placement
        threads = _threads(placement, share)
        generate = self.model.prepare(request, threads, emit, cancelled)
        emit(now(), Facts({"load_s": round(self.load_s, 2), "threads": threads, **usage_facts(placement)}))
        for text in self.notes:
            emit(now(), Note(text))

        def start() -> None:
            generate()
            emit(now(), Facts(usage_facts(placement)))

        return start


def load_model(job: Load, emit: Emit, began: float) -> LoadedModel:
    """Find, load and warm up a model. Its load time counts from `began`, excluding the download."""
    choice = job.choice
    emit(now(), Progress("loading"))
    candidates = candidate_devices(choice.device, job.turn)
    may_be_int8 = candidates == ["cpu"] and choice.precision in (None, "int8") and not choice.embeddings
    if may_be_int8 and (model := CachedModel(choice).load()):
        model.warm_up(_threads(model.placement, job.share))
        return LoadedModel(model, now() - began, [])

    # These take seconds to import, which a misspelt name need not wait for.
    from ..hub import find_model

    download_began = now()
    files = find_model(choice, emit)
    download_s = now() - download_began
    from .pretrained import Pretrained

    pretrained = Pretrained(choice, files, candidates, emit)
    download_began = now()
    files.fetch_weights(emit)
    download_s += now() - download_began
    emit(now(), Progress("loading"))
    with loading_in_turn(candidates[0]):
        model = pretrained.build(thread_budget(job.share), job.crashed)
        emit(now(), Progress("warming up"))
        model.warm_up(_threads(model.placement, job.share))
    return LoadedModel(model, now() - began - download_s, pretrained.notes)


def _threads(placement: Placement, share: CpuShare) -> int:
    return thread_budget(share) if placement.device == "cpu" else 1
