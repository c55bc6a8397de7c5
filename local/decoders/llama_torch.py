"""The tuned Llama forward pass in torch, for GPUs and for floating-point precisions on a CPU."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention.bias import causal_lower_right

from ...common.text import first_line
from ..devices import require_cache_memory
from .base import CACHE_STEP, cache_capacity
from .llama_shape import NO_WINDOW
from .llama_weights import Weights

Step = Callable[[], Tensor]
Recorder = Callable[[Step], Step]
"""Captures a step whose shapes and addresses never change, and returns a faster equivalent."""


def record_cuda_graph(step: Step) -> Step:
    # Libraries initialise on their first call, which is not allowed during a capture.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    # The outer block restores the stream even if ending the capture raises.
    with torch.cuda.stream(side), torch.cuda.graph(graph, stream=side):
        logits = step()

    def replay() -> Tensor:
        graph.replay()
        return logits

    return replay


def has_flash_attention(device: str, dtype: torch.dtype) -> bool:
    return (
        device.startswith("cuda")
        and dtype != torch.float32
        and torch.cuda.get_device_capability(device)[0] >= 8
        and torch.backends.cuda.is_flash_attention_available()
    )


class TorchDecoder:
    def __init__(
        self, weights: Weights, device: str, dtype: torch.dtype, record: Recorder | None = None
    ) -> None:
        def move(tensor: Tensor) -> Tensor:
            return tensor.to(device, dtype, copy=True)

        self._shape = shape = weights.shape
        # Flash attention takes no mask, so it cannot keep to a sliding window.
        self._flash = has_flash_attention(device, dtype) and set(shape.windows) == {NO_WINDOW}
        self.prefill_chunk = 256 if device == "cpu" else 4096 if self._flash else 1024
        self.notes: list[str] = []
        self._device = device
        self._record = record
        self._embedding = move(weights.embedding())
        self._head = self._embedding if weights.tied else move(weights.head())
        self._final_norm = move(weights.final_norm())
        self._layers = [
            replace(layer, **{name: move(part) for name, part in vars(layer).items() if part is not None})
            for layer in weights.layers()
        ]
        self._length = 0
        # [layer, key heads then value heads, position, head_size]
        self._cache = self._embedding.new_zeros(shape.layers, 2 * shape.kv_heads, 0, shape.head_size)
        self._token = torch.zeros(1, dtype=torch.long, device=device)
        self._position = torch.zeros(1, dtype=torch.long, device=device)
        self._recorded: dict[int, Step] = {}

    def reserve(self, tokens: int, threads: int) -> None:
        torch.set_num_threads(threads)
        if tokens <= self._cache.shape[2]:
            return
        shape, capacity = self._shape, cache_capacity(tokens)
        require_cache_memory(self._device, shape.cache_values(capacity) * self._cache.itemsize, tokens)
        self._recorded = {}
        cos, sin = map(torch.from_numpy, shape.rotations(capacity))
        self._cos = torch.cat([cos, cos], -1).to(self._cache)
        # With the sign folded in here, RoPE's rotate-half is a single roll.
        self._sin = torch.cat([-sin, sin], -1).to(self._cache)
        self._indices = torch.arange(capacity, device=self._device)
        self._cache = functional.pad(self._cache, (0, 0, 0, capacity - self._cache.shape[2]))
        if self._record:
            self._record_steps(self._record, capacity)

    def rewind(self, length: int) -> int:
        self._length = min(length, self._length)
        return self._length

    def feed(self, tokens: Sequence[int]) -> Tensor:
        start = self._length
        self._length = end = start + len(tokens)
        if len(tokens) > 1:
            return self._forward(torch.tensor(tokens, device=self._device), self._indices[start:end], end)
        self._token.fill_(tokens[0])
        self._position.fill_(start)
        for span, step in self._recorded.items():
            if end <= span:
                return step()
        return self._forward(self._token, self._position, end)

    def _record_steps(self, record: Recorder, capacity: int) -> None:
        """Record a step for each doubling of the span, so a short reply attends over less of the cache."""
        doublings = (CACHE_STEP << power for power in range(capacity.bit_length()))
        spans = sorted({min(span, capacity) for span in doublings})
        self._position.fill_(self._length)
        try:
            self._recorded = {
                span: record(partial(self._forward, self._token, self._position, span)) for span in spans
            }
        except RuntimeError as error:
            self._record = None
            cause = first_line(error)
            self.notes.append(
                f"Capturing a CUDA graph failed, so this lane runs the slower plain step: {cause}"
            )
        # Recording ran the step, which wrote to the next free position.
        self._cache[:, :, self._length] = 0

    @torch.no_grad()
    def _forward(self, tokens: Tensor, positions: Tensor, span: int) -> Tensor:
        """Attend over the first `span` positions. Nothing syncs with the host, so this can be recorded."""
        shape, count = self._shape, len(tokens)
        heads, kv_heads, size = shape.heads, shape.kv_heads, shape.head_size
        cos, sin = self._cos[positions, None], self._sin[positions, None]
        flash = self._flash and count > 1
        masks = (
            {} if flash else {window: self._mask(positions, span, window) for window in set(shape.windows)}
        )
        hidden = self._embedding[tokens]
        for layer, cache, window in zip(self._layers, self._cache, shape.windows, strict=True):
            normed = self._norm(hidden, layer.attention_norm)
            qkv = functional.linear(normed, layer.qkv, layer.qkv_bias).view(count, -1, size)
            qk = qkv[:, : heads + kv_heads]
            plain = qk if layer.qk_norm is None else self._norm(qk) * layer.qk_norm
            torch.addcmul(plain * cos, plain.roll(size // 2, -1), sin, out=qk)
            cache.index_copy_(1, positions, qkv[:, heads:].transpose(0, 1))

            inputs = qkv[:, :heads], cache[:kv_heads, :span], cache[kv_heads:, :span]
            attended = _flash_attention(*inputs) if flash else _masked_attention(*inputs, masks[window])
            hidden.addmm_(attended, layer.out.T)

            gate, up = functional.linear(self._norm(hidden, layer.mlp_norm), layer.gate_up).chunk(2, -1)
            hidden.addmm_(functional.silu(gate).mul_(up), layer.down.T)
        return functional.linear(self._norm(hidden[-1:], self._final_norm), self._head)[0]

    def _norm(self, states: Tensor, weight: Tensor | None = None) -> Tensor:
        return functional.rms_norm(states, [states.shape[-1]], weight, self._shape.epsilon)

    def _mask(self, positions: Tensor, span: int, window: int) -> Tensor:
        rows = positions[:, None].expand(-1, self._shape.heads // self._shape.kv_heads).reshape(-1, 1)
        age = rows - self._indices[:span]
        return self._cache.new_zeros(age.shape).masked_fill_((age < 0) | (age >= window), -torch.inf)


def _flash_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Causal attention. Queries [token, head, size] are the last of keys [KV head, position, size]."""
    causal = causal_lower_right(len(queries), keys.shape[1])
    attended = functional.scaled_dot_product_attention(
        queries.transpose(0, 1)[None], keys[None], values[None], causal, enable_gqa=True
    )
    return attended[0].transpose(0, 1).flatten(1)


def _masked_attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    count, (kv_heads, _, size) = len(queries), keys.shape
    # Heads that share a KV head become extra query rows, so the cache is read once, not copied.
    rows = queries.reshape(count, kv_heads, -1).transpose(0, 1).reshape(kv_heads, -1, size)
    if count == 1 and rows.is_cuda:
        # The fused kernel splits its work by query row, so one token would leave most of the GPU idle.
        scores = torch.bmm(rows, keys.mT, out_dtype=torch.float32)
        attended = torch.add(mask, scores, alpha=size**-0.5).softmax(-1).to(values.dtype) @ values
    else:
        attended = functional.scaled_dot_product_attention(rows[None], keys[None], values[None], mask)
    return attended.reshape(kv_heads, count, -1).transpose(0, 1).reshape(count, -1)
