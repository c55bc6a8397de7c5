"""Reads a Llama-family model for the tuned decoders: its shape, and its weights with fused projections."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from .llama_shape import NO_WINDOW, Shape

FAMILIES = {
    "llama": "LlamaForCausalLM",
    "mistral": "MistralForCausalLM",
    "qwen2": "Qwen2ForCausalLM",
    "qwen3": "Qwen3ForCausalLM",
}
# Other RoPE types change their frequencies as the sequence grows.
FIXED_ROPE_TYPES = ("default", "linear", "llama3", "yarn")
UNSUPPORTED_FIELDS = ("attention_bias", "mlp_bias", "quantization_config", "auto_map")


@dataclass(frozen=True)
class Layer:
    attention_norm: Tensor
    qkv: Tensor
    qkv_bias: Tensor | None
    qk_norm: Tensor | None
    """A row for each query head, then for each key head."""
    out: Tensor
    mlp_norm: Tensor
    gate_up: Tensor
    down: Tensor


@dataclass(frozen=True)
class LoadedWeights:
    """A model's weights on its device, which several decoders can share."""

    shape: Shape
    embedding: Tensor
    layers: list[Layer]
    final_norm: Tensor
    head: Tensor


@dataclass(frozen=True)
class Weights:
    """A model's weights, read one layer at a time so that loading never holds a second copy."""

    shape: Shape
    read: Callable[[str], Tensor]
    tied: bool

    def embedding(self) -> Tensor:
        return self.read("model.embed_tokens.weight")

    def final_norm(self) -> Tensor:
        return self.read("model.norm.weight")

    def head(self) -> Tensor:
        return self.embedding() if self.tied else self.read("lm_head.weight")

    def layers(self) -> Iterator[Layer]:
        return map(self._layer, range(self.shape.layers))

    def load(self, device: str, dtype: torch.dtype) -> LoadedWeights:
        def move(tensor: Tensor) -> Tensor:
            return tensor.to(device, dtype, copy=True)

        embedding = move(self.embedding())
        head = embedding if self.tied else move(self.head())
        layers = [
            replace(layer, **{name: move(part) for name, part in vars(layer).items() if part is not None})
            for layer in self.layers()
        ]
        return LoadedWeights(self.shape, embedding, layers, move(self.final_norm()), head)

    def _layer(self, index: int) -> Layer:
        def part(name: str, kind: str = "weight") -> Tensor:
            return self.read(f"model.layers.{index}.{name}.{kind}")

        def qkv(kind: str) -> Tensor:
            return torch.cat([part(f"self_attn.{letter}_proj", kind) for letter in "qkv"])

        def qk_norm() -> Tensor:
            counts = {"q": self.shape.heads, "k": self.shape.kv_heads}
            return torch.cat([part(f"self_attn.{letter}_norm").expand(counts[letter], -1) for letter in "qk"])

        return Layer(
            attention_norm=part("input_layernorm"),
            qkv=qkv("weight"),
            qkv_bias=qkv("bias") if self.shape.qkv_bias else None,
            qk_norm=qk_norm() if self.shape.qk_norm else None,
            out=part("self_attn.o_proj"),
            mlp_norm=part("post_attention_layernorm"),
            gate_up=torch.cat([part("mlp.gate_proj"), part("mlp.up_proj")]),
            down=part("mlp.down_proj"),
        )


def read_shape(config: Any) -> Shape | None:
    """The model's shape, or None if the tuned decoders would not compute exactly what transformers does."""
    family = FAMILIES.get(config.model_type)
    if not family or (config.architectures or [family]) != [family]:
        return None
    rope = config.rope_parameters
    if (
        any(getattr(config, name, None) for name in UNSUPPORTED_FIELDS)
        or config.hidden_act != "silu"
        or rope.get("rope_type") not in FIXED_ROPE_TYPES
        or rope.get("partial_rotary_factor", 1) != 1
    ):
        return None

    head_size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    if rope["rope_type"] == "default":
        frequencies, gain = 1 / rope["rope_theta"] ** (torch.arange(0, head_size, 2) / head_size), 1.0
    else:
        frequencies, gain = ROPE_INIT_FUNCTIONS[rope["rope_type"]](config)

    if config.model_type.startswith("qwen"):
        sliding = [kind == "sliding_attention" for kind in config.layer_types]
    else:
        sliding = [config.model_type == "mistral"] * config.num_hidden_layers
    return Shape(
        vocabulary=config.vocab_size,
        hidden=config.hidden_size,
        inner=config.intermediate_size,
        heads=config.num_attention_heads,
        kv_heads=config.num_key_value_heads,
        head_size=head_size,
        windows=tuple((slides and config.sliding_window) or NO_WINDOW for slides in sliding),
        epsilon=config.rms_norm_eps,
        frequencies=tuple(frequencies.tolist()),
        rope_gain=float(gain),
        qkv_bias=config.model_type == "qwen2",
        qk_norm=config.model_type == "qwen3",
    )


def open_weights(shape: Shape, files: list[Path]) -> Weights:
    file_of: dict[str, Path] = {}
    for path in files:
        with safe_open(path, "pt") as file:
            file_of |= dict.fromkeys(file.keys(), path)

    def read(name: str) -> Tensor:
        # Mapped afresh for each tensor, so that pages already converted stop counting as resident memory.
        with safe_open(file_of[name], "pt") as file:
            return file.get_tensor(name)

    return Weights(shape, read, tied="lm_head.weight" not in file_of)
