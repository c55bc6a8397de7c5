"""Checks that the int8 kernels support a model's shape and give correct results on this machine."""

import torch
from torch import Tensor

from ....common.text import first_line
from ..llama_torch import TorchDecoder
from ..llama_weights import NO_WINDOW, Shape, Weights

# Quantisation alone gives the test model an error of about 0.02. A broken kernel is off by about 1.
MAX_RELATIVE_ERROR = 0.1


def fits_kernels(shape: Shape) -> bool:
    """Whether the model divides into the kernels' panels of 16 rows and groups of 32 columns."""
    columns = (shape.hidden, shape.inner, shape.heads * shape.head_size)
    return not (shape.head_size % 16 or any(count % 32 for count in columns))


def kernel_failure() -> str | None:
    """Compile the kernels (or load the cached ones) and test them. Return what went wrong, or None."""
    try:
        error = _error_against_torch()
    except Exception as raised:
        # numba may lag behind numpy or Python, and LLVM may not know the processor.
        return f"{type(raised).__name__}: {first_line(raised)}"
    return None if error < MAX_RELATIVE_ERROR else f"its results were off by {error:.0%}"


def _error_against_torch() -> float:
    from .decoder import Int8Decoder

    weights = _test_model()
    results = []
    for decoder in (Int8Decoder(weights), TorchDecoder(weights, "cpu", torch.float32)):
        decoder.reserve(32, threads=1)
        results.append(torch.stack([decoder.feed(tokens).clone() for tokens in (range(21), [3], [5])]))
    return float((results[0] - results[1]).norm() / results[1].norm())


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
        frequencies=0.5 ** torch.arange(8.0),
    )

    def read(name: str) -> Tensor:
        values = torch.randn(width, width, generator=torch.Generator().manual_seed(sum(name.encode())))
        return 1 + values[0] / 8 if "norm" in name else values / width**0.5

    return Weights(shape, read, tied=False)
