"""From a model's name to a warm model, by the fastest path that can run it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers

from ..providers.errors import LaneError
from ..providers.events import Fact, Facts, Failure, Note, Progress
from ..providers.lane import Emit, now
from ..providers.request import Request
from .chat import ChatModel
from .devices import (
    Placement,
    candidate_devices,
    float_precision,
    memory_facts,
    place,
    thread_budget,
    usable_cores,
)
from .embeddings import EmbeddingModel
from .files import ModelFiles, find_model, read_json
from .generic import GenericDecoder, load_pretrained
from .messages import CpuShare, ModelChoice

CONTEXT_FIELDS = ("max_position_embeddings", "max_seq_len", "seq_length")


@dataclass(frozen=True)
class LoadedModel:
    model: ChatModel | EmbeddingModel
    load_s: float
    notes: list[str]

    def prepare(
        self, request: Request, share: CpuShare, emit: Emit, cancelled: Callable[[], bool]
    ) -> Callable[[], None]:
        """Says everything again in each round, since each run file has to stand alone."""
        placement = self.model.placement
        threads = _threads(placement, share)
        answer = self.model.prepare(request, threads, emit, cancelled)
        facts: dict[str, Fact] = {"load_s": round(self.load_s, 2), "threads": threads}
        emit(now(), Facts(facts | memory_facts(placement)))
        for text in self.notes:
            emit(now(), Note(text))

        def start() -> None:
            answer()
            emit(now(), Facts(memory_facts(placement)))

        return start


def load_model(choice: ModelChoice, share: CpuShare, emit: Emit) -> LoadedModel:
    torch.set_grad_enabled(False)
    torch.set_num_threads(thread_budget(usable_cores(), share))
    candidates = candidate_devices(choice.device)
    files = find_model(choice, emit)
    config, tokenizer = _read_description(choice, files.folder)
    notes: list[str] = []
    precision = choice.precision or float_precision(candidates[0])
    if precision == "int8":
        precision = float_precision(candidates[0])
    placement = place(choice.model, _parameters(files, config), candidates, precision)
    files.fetch_weights(emit)
    began = now()
    emit(began, Progress("loading"))
    context = _context(config)
    if choice.embeddings:
        encoder = load_pretrained(transformers.AutoModel, files.folder, placement, choice.trust_remote_code)
        model = EmbeddingModel(encoder, tokenizer, placement, context, files.folder)
    else:
        decoder = GenericDecoder(
            load_pretrained(
                transformers.AutoModelForCausalLM, files.folder, placement, choice.trust_remote_code
            )
        )
        model = ChatModel(
            decoder, tokenizer, placement, context, _end_tokens(files.folder, config, tokenizer)
        )
    emit(now(), Progress("warming up"))
    model.warm_up(_threads(placement, share))
    return LoadedModel(model, now() - began, notes)


def _threads(placement: Placement, share: CpuShare) -> int:
    return thread_budget(usable_cores(), share) if placement.device == "cpu" else 1


def _read_description(choice: ModelChoice, folder: Path) -> tuple[Any, Any]:
    trust = choice.trust_remote_code
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=trust)
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=trust)
    except ValueError as error:
        if trust or "trust_remote_code" not in str(error):
            raise
        raise LaneError(
            Failure(
                f"{choice.model} needs its own Python code, which would run with your rights.",
                "If you trust it, allow that with `--set 1.trust_remote_code=true` (with its lane number).",
            )
        ) from error
    if choice.embeddings:
        return config, tokenizer
    if not tokenizer.chat_template:
        raise LaneError(
            Failure(
                f"{choice.model} has no chat template, so it is not a chat model.",
                f"Pick its Instruct or Chat version. If it embeds text, use `local/embeddings:{choice.model}`.",
            )
        )
    if not tokenizer.is_fast:
        raise LaneError(
            Failure(
                f"{choice.model} has no tokenizer that can stream text.",
                "Use a copy of the model that includes tokenizer.json.",
            )
        )
    return config, tokenizer


def _parameters(files: ModelFiles, config: Any) -> float:
    """Judged from the files' size, which is known before they are downloaded."""
    stored = config.dtype if isinstance(config.dtype, torch.dtype) else torch.float32
    return files.weight_bytes / stored.itemsize


def _context(config: Any) -> int:
    text = config.get_text_config()
    return next((value for name in CONTEXT_FIELDS if (value := getattr(text, name, 0) or 0) > 0), sys.maxsize)


def _end_tokens(folder: Path, config: Any, tokenizer: Any) -> set[int]:
    declared = (
        read_json(folder / "generation_config.json", {}).get("eos_token_id"),
        getattr(config.get_text_config(), "eos_token_id", None),
        tokenizer.eos_token_id,
    )
    lists = [each if isinstance(each, list) else [each] for each in declared if each is not None]
    return {token for each in lists for token in each}
