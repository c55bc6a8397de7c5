"""Decodes any causal model through transformers' own forward pass."""

import inspect
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..devices import Placement, free_bytes

# The KV cache's name depends on the model and on the version of transformers.
CACHE_NAMES = ("cache", "cache_params", "past_key_values")
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def load_pretrained(auto_class: Any, folder: Path, placement: Placement, trust_remote_code: bool) -> Any:
    where: dict[str, Any] = {"device_map": placement.device}
    if len(placement.devices) > 1:
        # Listing only GPUs keeps layers from being silently offloaded to the CPU.
        max_memory = {torch.device(device).index: free_bytes(device) for device in placement.devices}
        where = {"device_map": "auto", "max_memory": max_memory}
    return auto_class.from_pretrained(
        folder, dtype=DTYPES[placement.precision], trust_remote_code=trust_remote_code, **where
    ).eval()


class GenericDecoder:
    def __init__(self, model: Any) -> None:
        self._model = model
        parameters = inspect.signature(model.forward).parameters
        self._cache_name = next((name for name in CACHE_NAMES if name in parameters), CACHE_NAMES[-1])
        self._options = {"logits_to_keep": 1} if "logits_to_keep" in parameters else {}
        # A recurrent state cannot be truncated, and many such models extend it only a token at a time.
        self._recurrent = getattr(model, "_is_stateful", False)
        self._cache: Any = None
        self._tokens: list[int] = []
        self.prefill_chunk = sys.maxsize if self._recurrent else 512
        self.notes: list[str] = []

    def reserve(self, tokens: int, threads: int) -> None:
        torch.set_num_threads(threads)

    def rewind(self, length: int) -> int:
        surplus = len(self._tokens) - length
        if not length or self._recurrent or (surplus and not self._crop(surplus)):
            self._cache, length = None, 0
        del self._tokens[length:]
        return length

    @torch.inference_mode()
    def feed(self, tokens: Sequence[int]) -> Tensor:
        self._tokens += tokens
        # A model that returns no cache has to process the whole sequence again.
        new_tokens = self._tokens if self._cache is None else tokens
        output = self._model(
            input_ids=torch.tensor([new_tokens], device=self._model.device),
            use_cache=True,
            **{self._cache_name: self._cache},
            **self._options,
        )
        self._cache = next((output[name] for name in CACHE_NAMES if name in output), None)
        return output.logits[0, -1]

    def _crop(self, surplus: int) -> bool:
        try:
            self._cache.crop(-surplus)
        except (AttributeError, RuntimeError, ValueError):
            # A sliding-window cache has already dropped the earlier positions.
            return False
        return True
