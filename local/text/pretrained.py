"""Builds a model from its original files, with the fastest decoder that supports it."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

from ...common.errors import InputError
from ...providers.errors import lane_error
from ...providers.events import Progress
from ...providers.lane import Emit, now
from ...providers.spec import Precision
from .. import gpus
from ..decoders.base import Decoder
from ..decoders.huggingface import DTYPES, GenericDecoder, load_pretrained
from ..decoders.int8.layout import fits_kernels
from ..decoders.int8.packing import pack_weights
from ..decoders.int8.self_check import kernel_failure
from ..decoders.llama_shape import Shape
from ..decoders.llama_torch import TorchDecoder
from ..decoders.llama_weights import LoadedWeights, open_weights, read_shape
from ..decoders.recording import Recorder, record_cuda_graph
from ..decoders.static_cache import StaticDecoder, allows_static_cache
from ..devices import BYTES_PER_WEIGHT, Placement, place
from ..hub import ModelFiles, read_json, weight_files
from ..worker.messages import ModelChoice
from .chat import ChatModel
from .checkpoints import model_class, plan_quantization, unpacked_parameters
from .embeddings import EmbeddingModel
from .fast_paths import TRIAL_TEXT, Trials
from .model_cache import CachedModel
from .saved_tokenizer import saved_copy

CONTEXT_FIELDS = ("max_position_embeddings", "max_seq_len", "seq_length")
# gpt-oss, Gemma 4 and GLM end a turn with these too, and a fine-tune's files do not always say so.
TURN_ENDS = ("<|return|>", "<|call|>", "<turn|>", "<|tool_response>", "<|observation|>")
AMPERE, HOPPER = 8, 9


class Pretrained:
    """A model that has passed the checks that need no weights, which may not be downloaded yet."""

    def __init__(self, choice: ModelChoice, files: ModelFiles, candidates: list[str], emit: Emit) -> None:
        torch.set_grad_enabled(False)
        self._choice, self._files, self._candidates, self._emit = choice, files, candidates, emit
        self._config, self._tokenizer = _load_config_and_tokenizer(choice, files.folder)
        self._shape = read_shape(self._config) if files.safetensors and not choice.embeddings else None
        precision, self.notes = choose_precision(choice.precision, candidates[0], self._shape, emit)
        self._precision: Precision = precision
        # The Llama family has no need of transformers' models, which are slow to import.
        self._auto_class = None if self._shape else model_class(choice, self._config)
        self._parameters = self._parameter_count()
        # Refuses a model that cannot fit before it is downloaded.
        self._place()

    def build(self, threads: int, crashed: Mapping[str, str]) -> ChatModel | EmbeddingModel:
        placement, folder, context = self._place(), self._files.folder, _context_length(self._config)
        torch.set_num_threads(threads)
        gpus.use(placement.device)
        if self._choice.embeddings:
            return EmbeddingModel(self._load(placement), self._tokenizer, placement, context, folder)
        ends = end_tokens(folder, self._config.get_text_config(), self._tokenizer)
        if self._precision == "int8":
            return ChatModel(self._int8_decoder(context, ends), self._tokenizer, placement, context, ends)

        record, card_sampler = recorder_for(placement), None
        decoder, fast_paths = self._decoders(placement, record)
        if record and fast_paths:
            tokens = self._tokenizer.encode(TRIAL_TEXT)
            trials = Trials(tokens, context, self._precision, crashed, self._emit)
            decoder = trials.fastest(decoder, fast_paths)
            card_sampler = trials.card_sampler(decoder, record)
            self.notes += trials.notes
        return ChatModel(decoder, self._tokenizer, placement, context, ends, card_sampler)

    def _place(self) -> Placement:
        return place(self._choice.model, self._parameters, self._candidates, self._precision)

    def _parameter_count(self) -> float:
        """The model's size in weights of the lane's precision, worked out before the download."""
        config, size = self._config, sum(self._files.weight_sizes.values())
        match plan_quantization(self._choice.model, config, self._candidates[0]):
            case "kept":
                return size / BYTES_PER_WEIGHT[self._precision]
            case "undone":
                return unpacked_parameters(self._auto_class, config, self._choice.trust_remote_code)
        stored = config.dtype or config.get_text_config().dtype
        return size / (stored if isinstance(stored, torch.dtype) else torch.float32).itemsize

    def _load(self, placement: Placement) -> Any:
        folder, trust = self._files.folder, self._choice.trust_remote_code
        # Only a quantised model's config has been changed.
        options = {"config": self._config} if getattr(self._config, "quantization_config", None) else {}
        auto_class = self._auto_class or model_class(self._choice, self._config)
        return load_pretrained(auto_class, folder, placement, trust, **options)

    def _decoders(
        self, placement: Placement, record: Recorder | None
    ) -> tuple[Decoder, dict[str, Callable[[], Decoder]]]:
        """The plain decoder, and a way to make each faster one by the name that notes call it."""
        if not self._shape or len(placement.devices) > 1:
            model = self._load(placement)
            if not (record and allows_static_cache(model)):
                return GenericDecoder(model), {}
            return GenericDecoder(model), {"a CUDA graph": partial(StaticDecoder, model, record)}
        files = weight_files(self._files.folder)
        weights = open_weights(self._shape, files).load(placement.device, DTYPES[placement.precision])
        if not record:
            return TorchDecoder(weights), {}
        paths: dict[str, Callable[[], Decoder]] = {"a CUDA graph": partial(TorchDecoder, weights, record)}
        if (generation := gpus.generation(placement.device)) >= AMPERE:
            paths["fused kernels"] = partial(_fused_decoder, weights, record, overlap=False)
        if generation >= HOPPER:
            paths["overlapped kernels"] = partial(_fused_decoder, weights, record, overlap=True)
        return TorchDecoder(weights), paths

    def _int8_decoder(self, context: int, ends: set[int]) -> Decoder:
        # Imported late, so that the other decoders work even where numba does not.
        from ..decoders.int8.decoder import Int8Decoder

        assert self._shape
        weights = pack_weights(open_weights(self._shape, weight_files(self._files.folder)))
        decoder = Int8Decoder(weights)
        if tokenizer := saved_copy(self._tokenizer):
            try:
                CachedModel(self._choice).save(weights, decoder, tokenizer, context, ends)
            except InputError as error:
                self.notes.append(
                    f"The model could not be cached, so its next start will be slow too. {error}"
                )
        return decoder


def recorder_for(placement: Placement) -> Recorder | None:
    return record_cuda_graph if placement.device.startswith("cuda") and len(placement.devices) == 1 else None


def _fused_decoder(weights: LoadedWeights, record: Recorder, overlap: bool) -> Decoder:
    # Imported late, since Triton comes only with torch's CUDA builds for Linux.
    from ..decoders.fused.decoder import FusedDecoder

    return FusedDecoder(weights, record, overlap)


def choose_precision(
    requested: Precision | None, device: str, shape: Shape | None, emit: Emit
) -> tuple[Precision, list[str]]:
    """The precision to run at, with a note if it is not what the user requested or would expect."""
    if requested and requested != "int8":
        return requested, []
    full = gpus.float_precision(device)
    if device != "cpu" or not shape or not fits_kernels(shape):
        note = f"int8 is only for Llama-family chat models on a CPU, so this lane runs at {full}."
        return full, [note] if requested else []
    emit(now(), Progress("compiling"))
    if failure := kernel_failure():
        return full, [f"The int8 kernels failed a self-test, so this lane runs slower, at {full}: {failure}"]
    return "int8", []


def _load_config_and_tokenizer(choice: ModelChoice, folder: Path) -> tuple[Any, Any]:
    trust = choice.trust_remote_code
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=trust)
        # Where mistral-common is installed, Mistral's models would get a tokenizer that has no template.
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
            folder, trust_remote_code=trust, mistral_format=False
        )
    except ValueError as error:
        if trust or "trust_remote_code" not in str(error):
            raise
        raise lane_error(
            f"{choice.model} needs its own Python code, which would run with your permissions.",
            "If you trust it, allow it with `--set 1.trust_remote_code=true` (1 is the lane's number).",
        ) from error
    if choice.embeddings:
        return config, tokenizer
    # Some vision models keep their template with their image processor.
    tokenizer.chat_template = tokenizer.chat_template or read_json(folder / "chat_template.json", {}).get(
        "chat_template"
    )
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


def _context_length(config: Any) -> int:
    text = config.get_text_config()
    return next((value for name in CONTEXT_FIELDS if (value := getattr(text, name, 0) or 0) > 0), sys.maxsize)


def end_tokens(folder: Path, text_config: Any, tokenizer: Any) -> set[int]:
    declared = (
        read_json(folder / "generation_config.json", {}).get("eos_token_id"),
        getattr(text_config, "eos_token_id", None),
        tokenizer.eos_token_id,
        *map(tokenizer.backend_tokenizer.token_to_id, TURN_ENDS),
    )
    lists = [each if isinstance(each, list) else [each] for each in declared if each is not None]
    return {token for each in lists for token in each}
