"""The tuned Llama forward pass in torch, for GPUs and for floating-point precisions on a CPU."""

import torch
from torch import Tensor
from torch.nn import functional

from .llama_shape import NO_WINDOW
from .llama_weights import LoadedWeights
from .recording import Recorder, RecordingDecoder


def has_flash_attention(like: Tensor) -> bool:
    return (
        like.is_cuda
        and like.dtype != torch.float32
        and torch.cuda.get_device_capability(like.device)[0] >= 8
        and torch.backends.cuda.is_flash_attention_available()
    )


class TorchDecoder(RecordingDecoder):
    def __init__(self, weights: LoadedWeights, record: Recorder | None = None) -> None:
        shape, like = weights.shape, weights.embedding
        super().__init__("torch", like.device, record)
        self._weights = weights
        # Flash attention takes no mask, so it cannot keep to a sliding window.
        self._flash = has_flash_attention(like) and set(shape.windows) == {NO_WINDOW}
        self.prefill_chunk = 256 if like.is_cpu else 4096 if self._flash else 1024
        # [layer, key heads then value heads, position, head_size]
        self._caches = [like.new_zeros(shape.layers, 2 * shape.kv_heads, 0, shape.head_size)]

    def _grow(self, capacity: int) -> None:
        cos, sin = map(torch.from_numpy, self._weights.shape.rotations(capacity))
        self._cos = torch.cat([cos, cos], -1).to(self._weights.embedding)
        # With the sign folded in here, RoPE's rotate-half is a single roll.
        self._sin = torch.cat([-sin, sin], -1).to(self._weights.embedding)
        self._indices = torch.arange(capacity, device=self._device)
        super()._grow(capacity)

    def _forward(self, tokens: Tensor, positions: Tensor, span: int) -> Tensor:
        weights, [caches] = self._weights, self._caches
        shape, count = weights.shape, len(tokens)
        heads, kv_heads, size = shape.heads, shape.kv_heads, shape.head_size
        cos, sin = self._cos[positions, None], self._sin[positions, None]
        flash = self._flash and count > 1
        masks = (
            {} if flash else {window: self._mask(positions, span, window) for window in set(shape.windows)}
        )
        hidden = weights.embedding[tokens]
        for layer, cache, window in zip(weights.layers, caches, shape.windows, strict=True):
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
        return functional.linear(self._norm(hidden[-1:], weights.final_norm), weights.head)[0]

    def _norm(self, states: Tensor, weight: Tensor | None = None) -> Tensor:
        return functional.rms_norm(states, [states.shape[-1]], weight, self._weights.shape.epsilon)

    def _mask(self, positions: Tensor, span: int, window: int) -> Tensor:
        shape = self._weights.shape
        rows = positions[:, None].expand(-1, shape.heads // shape.kv_heads).reshape(-1, 1)
        age = rows - self._indices[:span]
        return self._cos.new_zeros(age.shape).masked_fill_((age < 0) | (age >= window), -torch.inf)


def _flash_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Causal attention. Queries [token, head, size] are the last of keys [KV head, position, size]."""
    # Imported late, since it brings torch's compiler, which a lane on a CPU would wait for in vain.
    from torch.nn.attention.bias import causal_lower_right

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
