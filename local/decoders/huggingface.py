"""Decodes any causal model through transformers' own forward pass."""

import inspect
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..devices import Placement, free_bytes

CACHE_NAMES = ("cache", "cache_params", "past_key_values")
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
PREFILL_CHUNK = 512


def load_pretrained(
    auto_class: Any, folder: Path, placement: Placement, trust_remote_code: bool, **options: Any
) -> Any:
    where: dict[str, Any] = {"device_map": placement.device}
    if len(placement.devices) > 1:
        # Listing only GPUs keeps layers from being silently offloaded to the CPU.
        max_memory = {torch.device(device).index: free_bytes(device) for device in placement.devices}
        where = {"device_map": "auto", "max_memory": max_memory}
    return auto_class.from_pretrained(
        folder, dtype=DTYPES[placement.precision], trust_remote_code=trust_remote_code, **where, **options
    ).eval()


class ForwardPass:
    """Calls a model with the arguments that it takes, which depend on it and on transformers' version."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._parameters = inspect.signature(model.forward).parameters
        self._cache_name = next((name for name in CACHE_NAMES if name in self._parameters), CACHE_NAMES[-1])
        # A recurrent state cannot be truncated, and many such models extend it only a token at a time.
        self.recurrent: bool = getattr(model, "_is_stateful", False)

    def __call__(self, tokens: Tensor, cache: Any, positions: Tensor | None = None) -> Any:
        wanted = {"logits_to_keep": 1} | ({} if positions is None else {"position_ids": positions[None]})
        options = {name: value for name, value in wanted.items() if name in self._parameters}
        return self._model(input_ids=tokens[None], use_cache=True, **{self._cache_name: cache}, **options)


class GenericDecoder:
    name = "generic"

    def __init__(self, model: Any) -> None:
        self._pass, self._device = ForwardPass(model), model.device
        self._cache: Any = None
        self._tokens: list[int] = []
        self.prefill_chunk = sys.maxsize if self._pass.recurrent else PREFILL_CHUNK
        self.notes: list[str] = []

    def reserve(self, tokens: int, threads: int) -> None:
        torch.set_num_threads(threads)

    def rewind(self, length: int) -> int:
        surplus = len(self._tokens) - length
        if not length or self._pass.recurrent or (surplus and not self._crop(surplus)):
            self._cache, length = None, 0
        del self._tokens[length:]
        return length

    @torch.inference_mode()
    def feed(self, tokens: Sequence[int]) -> Tensor:
        self._tokens += tokens
        # A model that returns no cache has to process the whole sequence again.
        new_tokens = self._tokens if self._cache is None else tokens
        output = self._pass(torch.tensor(new_tokens, device=self._device), self._cache)
        self._cache = next((output[name] for name in CACHE_NAMES if name in output), None)
        return output.logits[0, -1]

    def _crop(self, surplus: int) -> bool:
        try:
            self._cache.crop(-surplus)
        except (AttributeError, RuntimeError, ValueError):
            # A sliding-window cache has already dropped the earlier positions.
            return False
        return True
