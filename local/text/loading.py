"""Loads a model by name, picks the fastest decoder that supports it, and warms it up."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers

from ...providers.errors import lane_error
from ...providers.events import Fact, Facts, Note, Progress
from ...providers.lane import Emit, now
from ...providers.request import Request
from ..decoders.base import Decoder
from ..decoders.huggingface import GenericDecoder, load_pretrained
from ..decoders.int8.self_check import fits_kernels, kernel_failure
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
    use_device,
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
        """Prepare a request. Facts and notes are repeated each round, since each run file is standalone."""
        placement = self.model.placement
        threads = _threads(placement, share)
        generate = self.model.prepare(request, threads, emit, cancelled)
        facts: dict[str, Fact] = {"load_s": round(self.load_s, 2), "threads": threads}
        emit(now(), Facts(facts | memory_facts(placement) | utilization_facts(placement)))
        for text in self.notes:
            emit(now(), Note(text))

        def start() -> None:
            generate()
            emit(now(), Facts(memory_facts(placement) | utilization_facts(placement)))

        return start


def load_model(choice: ModelChoice, share: CpuShare, emit: Emit, began: float) -> LoadedModel:
    """Find, load and warm up a model. Its load time counts from `began`, excluding the download."""
    torch.set_grad_enabled(False)
    candidates = candidate_devices(choice.device)
    download_began = now()
    files = find_model(choice, emit)
    download_s = now() - download_began
    config, tokenizer = _load_config_and_tokenizer(choice, files.folder)
    shape = read_shape(config) if files.safetensors and not choice.embeddings else None
    precision, notes = choose_precision(choice.precision, candidates[0], shape, emit)
    placement = place(choice.model, _parameter_count(files, config), candidates, precision)
    download_began = now()
    files.fetch_weights(emit)
    download_s += now() - download_began

    emit(now(), Progress("loading"))
    torch.set_num_threads(thread_budget(usable_cores(), share))
    use_device(placement.device)
    context = _context_length(config)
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
    requested: Precision | None, device: str, shape: Shape | None, emit: Emit
) -> tuple[Precision, list[str]]:
    """The precision to run at, with a note if it is not what the user requested or would expect."""
    if requested and requested != "int8":
        return requested, []
    full = float_precision(device)
    if device != "cpu" or not shape or not fits_kernels(shape):
        note = f"int8 is only for Llama-family chat models on a CPU, so this lane runs at {full}."
        return full, [note] if requested else []
    emit(now(), Progress("compiling"))
    if failure := kernel_failure():
        return full, [f"The int8 kernels failed a self-test, so this lane runs slower, at {full}: {failure}"]
    return "int8", []


def load_decoder(folder: Path, shape: Shape | None, placement: Placement, trust_remote_code: bool) -> Decoder:
    if not shape or len(placement.devices) > 1:
        network = load_pretrained(transformers.AutoModelForCausalLM, folder, placement, trust_remote_code)
        return GenericDecoder(network)
    weights = open_weights(shape, weight_files(folder))
    if placement.precision == "int8":
        # Imported late, so that the other decoders work even where numba does not.
        from ..decoders.int8.decoder import Int8Decoder

        return Int8Decoder(weights)
    record = record_cuda_graph if placement.device.startswith("cuda") else None
    return TorchDecoder(weights, placement.device, placement.dtype, record)


def _threads(placement: Placement, share: CpuShare) -> int:
    return thread_budget(usable_cores(), share) if placement.device == "cpu" else 1


def _load_config_and_tokenizer(choice: ModelChoice, folder: Path) -> tuple[Any, Any]:
    trust = choice.trust_remote_code
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=trust)
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=trust)
    except ValueError as error:
        if trust or "trust_remote_code" not in str(error):
            raise
        raise lane_error(
            f"{choice.model} needs its own Python code, which would run with your permissions.",
            "If you trust it, allow it with `--set 1.trust_remote_code=true` (1 is the lane's number).",
        ) from error
    if choice.embeddings:
        return config, tokenizer
    if not tokenizer.chat_template:
        raise lane_error(
            f"{choice.model} has no chat template, so it is not a chat model.",
            "Pick its Instruct or Chat version. If it embeds text, race it as `local/embeddings:MODEL`.",
        )
    if not tokenizer.is_fast:
        raise lane_error(
            f"{choice.model} has no tokenizer that can stream text.",
            "Use a copy of the model that includes tokenizer.json.",
        )
    return config, tokenizer


def _parameter_count(files: ModelFiles, config: Any) -> float:
    """Estimate the parameter count from the files' sizes, which are known before the download."""
    stored = config.dtype if isinstance(config.dtype, torch.dtype) else torch.float32
    return sum(files.weight_sizes.values()) / stored.itemsize


def _context_length(config: Any) -> int:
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
