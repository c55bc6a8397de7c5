"""Checks that the int8 kernels give correct results on this machine."""

import shutil

import numpy as np
import torch
from torch import Tensor

from ....common.text import first_line
from ..base import on_host
from ..llama_shape import NO_WINDOW, Shape
from ..llama_torch import TorchDecoder
from ..llama_weights import Weights
from .packing import pack_weights

# Quantisation alone gives the test model an error of about 0.02. A broken kernel is off by about 1.
MAX_RELATIVE_ERROR = 0.1


def kernel_failure() -> str | None:
    """Compile the kernels (or load the cached ones) and test them. Return what went wrong, or None."""
    try:
        from .kernels import CACHE_FOLDER

        try:
            error = _error_against_torch()
        except Exception:
            # numba raises for a damaged file in its cache, and does not replace it.
            shutil.rmtree(CACHE_FOLDER, ignore_errors=True)
            error = _error_against_torch()
    except Exception as raised:
        # numba may lag behind numpy or Python, and LLVM may not know the processor.
        return f"{type(raised).__name__}: {first_line(raised)}"
    return None if error < MAX_RELATIVE_ERROR else f"its results were off by {error:.0%}"


def _error_against_torch() -> float:
    from .decoder import Int8Decoder

    weights = _test_model()
    results = []
    for decoder in (Int8Decoder(pack_weights(weights)), TorchDecoder(weights.load("cpu", torch.float32))):
        decoder.reserve(32, threads=1)
        results.append(np.stack([on_host(decoder.feed(tokens)).copy() for tokens in (range(21), [3], [5])]))
    return float(np.linalg.norm(results[0] - results[1]) / np.linalg.norm(results[1]))


def _test_model() -> Weights:
    width = 32
    shape = Shape(
        vocabulary=width,
        hidden=width,
        inner=width,
        heads=2,
        kv_heads=2,
        head_size=16,
        windows=(NO_WINDOW, 8),
        epsilon=1e-6,
        frequencies=tuple(0.5**power for power in range(8)),
    )

    def read(name: str) -> Tensor:
        values = torch.randn(width, width, generator=torch.Generator().manual_seed(sum(name.encode())))
        return 1 + values[0] / 8 if "norm" in name else values / width**0.5

    return Weights(shape, read, tied=False)
