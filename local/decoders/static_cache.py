"""Decodes through transformers' own forward pass over a static cache, so that the step can be recorded."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from transformers.cache_utils import StaticCache, StaticLayer, StaticSlidingWindowLayer

from .huggingface import PREFILL_CHUNK, ForwardPass
from .recording import Recorder, RecordingDecoder


def allows_static_cache(model: Any) -> bool:
    """Whether transformers says that the model's text part has no branch that depends on its data."""
    quantizer = getattr(model, "hf_quantizer", None)
    declared = any(getattr(part, "_can_compile_fullgraph", False) for part in (model, model.get_decoder()))
    return declared and (not quantizer or quantizer.is_compileable)


class StaticDecoder(RecordingDecoder):
    @torch.no_grad()
    def __init__(self, model: Any, record: Recorder) -> None:
        super().__init__("generic", model.device, record)
        self._pass = ForwardPass(model)
        self._cache = StaticCache(model.config, max_cache_len=1)
        # A sliding layer counts in Python, which a graph would freeze. The mask alone keeps to the window.
        self._cache.layers = layers = [
            StaticLayer(max_cache_len=1) if type(layer) is StaticSlidingWindowLayer else layer
            for layer in self._cache.layers
        ]
        if any(
            getattr(layer, "is_sliding", False) or hasattr(layer, "compressed_states") for layer in layers
        ):
            raise ValueError("this model's kind of cache cannot be recorded")
        self._recurrent = self._pass.recurrent or any(hasattr(layer, "conv_states") for layer in layers)
        self.prefill_chunk = sys.maxsize if self._recurrent else PREFILL_CHUNK

        # Each layer allocates its tensors when it first sees a token.
        self._pass(self._token, self._cache, self._position)
        self._layers: list[Any] = [
            each for each in layers if isinstance(each, StaticLayer) and each.is_initialized
        ]
        self._caches = [tensor for layer in self._layers for tensor in (layer.keys, layer.values)]
        # With their lengths in one tensor, one copy moves all the layers to a position.
        self._lengths = self._position.new_zeros(len(self._layers))
        for layer, length in zip(self._layers, self._lengths, strict=True):
            layer.cumulative_length = length
        self._norms = {module: fused for module in model.modules() if (fused := _as_one_kernel(module))}
        self._cache.reset()

    def rewind(self, length: int) -> int:
        if not self._recurrent:
            return super().rewind(length)
        self._cache.reset()
        return super().rewind(0)

    def _forward(self, tokens: Tensor, positions: Tensor, span: int) -> Tensor:
        for layer, keys, values in zip(self._layers, self._caches[::2], self._caches[1::2], strict=True):
            layer.keys, layer.values, layer.max_cache_len = keys[:, :, :span], values[:, :, :span], span
        self._lengths.copy_(positions[0])
        return self._pass(tokens, self._cache, positions).logits[0, -1]

    def _step(self, span: int) -> Tensor:
        for module, fused in self._norms.items():
            module.forward = fused
        try:
            with _SpreadAttention():
                return super()._step(span)
        finally:
            for module in self._norms:
                del module.forward

    def _record_steps(self, record: Recorder) -> None:
        try:
            super()._record_steps(record)
        finally:
            # Recording has moved a recurrent state on, and that cannot be undone.
            self.rewind(self._length)


def _as_one_kernel(module: nn.Module) -> Callable[[Tensor], Tensor] | None:
    """torch's RMSNorm, if it does what the module does in up to ten kernels: most of a Gemma layer's."""
    weight, epsilon = getattr(module, "weight", None), getattr(module, "variance_epsilon", None)
    epsilon = epsilon or getattr(module, "eps", None)
    if not type(module).__name__.endswith("RMSNorm") or weight is None or weight.ndim != 1 or not epsilon:
        return None
    if "forward" in vars(module) or len(inspect.signature(module.forward).parameters) != 1:
        return None
    # Some models scale by the weight, and some by one more than it.
    ones = torch.ones(1, 1, len(weight), device=weight.device)
    gain, probe = module(ones).flatten().float() * (1 + epsilon) ** 0.5, ones.cumsum(-1).sqrt()
    if not torch.allclose(module(probe).float(), functional.rms_norm(probe, gain.shape, gain, epsilon), 0.01):
        return None
    return partial(_rms_norm, module.forward, gain.to(weight.dtype), epsilon)


def _rms_norm(original: Callable[[Tensor], Tensor], gain: Tensor, epsilon: float, states: Tensor) -> Tensor:
    fits = states.dtype == gain.dtype and states.shape[-1] == len(gain)
    return functional.rms_norm(states, gain.shape, gain, epsilon) if fits else original(states)


class _SpreadAttention(TorchFunctionMode):
    """torch's attention kernels split their work by query, so one token leaves most of a GPU idle."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = kwargs or {}
        mask = options.get("attn_mask") if func is functional.scaled_dot_product_attention else None
        if mask is None or mask.dtype != torch.bool or len(args) != 3 or options.get("enable_gqa"):
            return func(*args, **options)
        queries, keys, values = args
        scores = queries * (options.get("scale") or queries.shape[-1] ** -0.5) @ keys.mT
        return torch.where(mask, scores, -torch.inf).softmax(-1) @ values
