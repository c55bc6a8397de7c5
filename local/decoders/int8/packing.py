"""Quantises a model's weights to int8, and packs them for the kernels."""

import torch
from torch import Tensor
from torch.nn import functional

from ..base import Array
from ..llama_weights import Weights
from .layout import GROUP, GROUP_BYTES, MIN_SCALE, PANEL, WEIGHT_BYTES, Model, PackedWeights, new_model

PANELS_PACKED_AT_ONCE = 64


def pack_weights(weights: Weights) -> PackedWeights:
    embedding = _as_array(weights.embedding().clone())
    # An untied head stays memory-mapped, since few of its rows are ever read.
    head = embedding if weights.tied else _as_array(weights.head())
    return PackedWeights(weights.shape, _pack_model(weights), embedding, head)


def _as_array(table: Tensor) -> Array:
    return (table.view(torch.int16) if table.dtype == torch.bfloat16 else table).numpy()


def _pack_model(weights: Weights) -> Model:
    model = new_model(weights.shape)
    for index, layer in enumerate(weights.layers()):
        for packed, matrix in zip(
            model.matrices, (layer.qkv, layer.out, layer.gate_up, layer.down), strict=False
        ):
            _pack_matrix(packed[index], matrix)
        model.norms[2 * index] = layer.attention_norm.float().numpy()
        model.norms[2 * index + 1] = layer.mlp_norm.float().numpy()
        if layer.qkv_bias is not None:
            model.qkv_bias[index] = layer.qkv_bias.float().numpy()
        if layer.qk_norm is not None:
            model.qk_norm[index] = layer.qk_norm.float().numpy()
    model.norms[-1] = weights.final_norm().float().numpy()
    _pack_matrix(model.matrices[-1][0], weights.head())
    return model


def _pack_matrix(panels: Array, matrix: Tensor) -> None:
    targets = torch.from_numpy(panels).unflatten(-1, (-1, GROUP_BYTES)).split(PANELS_PACKED_AT_ONCE)
    for target, rows in zip(targets, matrix.split(PANELS_PACKED_AT_ONCE * PANEL), strict=True):
        padded = functional.pad(rows.float(), (0, 0, 0, -len(rows) % PANEL))
        values = padded.view(len(target), PANEL, -1, GROUP)
        scales = (values.abs().amax(-1, keepdim=True).clamp_(min=MIN_SCALE) / 127).bfloat16()
        levels = (values / scales.float()).round_().clamp_(-127, 127).to(torch.int8)
        # Viewed as int16, two neighbouring columns of a row move together.
        pairs = levels.view(torch.int16).permute(0, 2, 3, 1)
        target[..., :WEIGHT_BYTES].view(torch.int16).unflatten(-1, (GROUP // 2, PANEL)).copy_(pairs)
        target[..., WEIGHT_BYTES:].view(torch.bfloat16).copy_(scales[..., 0].transpose(1, 2))
