"""From a model's name to a warm model, by the fastest path that can run it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers

from ...providers.errors import LaneError
from ...providers.events import Fact, Facts, Failure, Note, Progress
from ...providers.lane import Emit, now
from ...providers.request import Request
from ..decoders.base import Decoder
from ..decoders.huggingface import GenericDecoder, load_pretrained
from ..decoders.int8.self_check import fits_kernels, kernel_fault
from ..decoders.llama_torch import TorchDecoder, record_cuda_graph
from ..decoders.llama_weights import Shape, open_weights, read_shape
from ..devices import (
    Placement,
    candidate_devices,
    float_precision,
    memory_facts,
    place,
    thread_budget,
    usable_cores,
    utilization_facts,
)
from ..hub import ModelFiles, find_model, read_json, weight_files
from ..worker.messages import CpuShare, ModelChoice, Precision
from .chat import ChatModel
from .embeddings import EmbeddingModel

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
        emit(now(), Facts(facts | memory_facts(placement) | utilization_facts(placement)))
        for text in self.notes:
            emit(now(), Note(text))

        def start() -> None:
            answer()
            emit(now(), Facts(memory_facts(placement) | utilization_facts(placement)))

        return start


def load_model(choice: ModelChoice, share: CpuShare, emit: Emit, began: float) -> LoadedModel:
    """The load time counts from `began`, and leaves out the download."""
    torch.set_grad_enabled(False)
    candidates = candidate_devices(choice.device)
    asked_at = now()
    files = find_model(choice, emit)
    download_s = now() - asked_at
    config, tokenizer = _read_description(choice, files.folder)
    shape = read_shape(config) if files.safetensors and not choice.embeddings else None
    precision, notes = choose_precision(choice.precision, candidates[0], shape, emit)
    placement = place(choice.model, _parameters(files, config), candidates, precision)
    asked_at = now()
    files.fetch_weights(emit)
    download_s += now() - asked_at

    emit(now(), Progress("loading"))
    torch.set_num_threads(thread_budget(usable_cores(), share))
    if placement.device.startswith("cuda"):
        torch.cuda.set_device(placement.device)
    context = _context(config)
    if choice.embeddings:
        encoder = load_pretrained(transformers.AutoModel, files.folder, placement, choice.trust_remote_code)
        model = EmbeddingModel(encoder, tokenizer, placement, context, files.folder)
    else:
        decoder = load_decoder(files.folder, shape, placement, choice.trust_remote_code)
        ends = _end_tokens(files.folder, config, tokenizer)
        model = ChatModel(decoder, tokenizer, placement, context, ends)
    emit(now(), Progress("warming up"))
    model.warm_up(_threads(placement, share))
    return LoadedModel(model, now() - began - download_s, notes)


def choose_precision(
    asked: Precision | None, device: str, shape: Shape | None, emit: Emit
) -> tuple[Precision, list[str]]:
    """The precision to run at, with a note when it is not what the user asked for or would expect."""
    if asked and asked != "int8":
        return asked, []
    full = float_precision(device)
    if device != "cpu" or not shape or not fits_kernels(shape):
        return full, [
            f"int8 is only for Llama-family chat on a CPU, so this runs at {full}."
        ] if asked else []
    emit(now(), Progress("compiling"))
    if fault := kernel_fault():
        return full, [f"The int8 kernel failed its check, so this lane runs slower, at {full}: {fault}"]
    return "int8", []


def load_decoder(folder: Path, shape: Shape | None, placement: Placement, trust_remote_code: bool) -> Decoder:
    if not shape or len(placement.devices) > 1:
        network = load_pretrained(transformers.AutoModelForCausalLM, folder, placement, trust_remote_code)
        return GenericDecoder(network)
    weights = open_weights(shape, weight_files(folder))
    if placement.precision == "int8":
        # Imported late, so that every other path works where numba does not.
        from ..decoders.int8.decoder import Int8Decoder

        return Int8Decoder(weights)
    record = record_cuda_graph if placement.device.startswith("cuda") else None
    return TorchDecoder(weights, placement.device, placement.dtype, record)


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
                "Pick its Instruct or Chat version. If it embeds text, race it as `local/embeddings:MODEL`.",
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
    return sum(files.weight_sizes.values()) / stored.itemsize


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
