"""Stands in for CUDA graphs on a CPU, and runs a decoder beside transformers' own forward pass."""

import re
from functools import partial

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from streamrace.local.decoders.base import on_host

TOKENS = torch.randint(421, (300,), generator=torch.Generator().manual_seed(1)).tolist()
# Whole tiles, a ragged chunk, single steps, then a chunk on top of those.
FEEDS = [32, 19, 1, 1, 1, 6, 1]


class _Capture(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        # A capture allows neither reading a value nor copying one from the host.
        assert not re.search("local_scalar|nonzero|masked_select|lift_fresh", str(operation)), operation
        result = operation(*arguments, **options or {})
        if not operation.is_view:
            self.operations.append((partial(operation, *arguments, **options or {}), tree_leaves(result)))
        return result


def trace(step):
    """Record a step as a CUDA graph would: keep its operations and their addresses, and drop the Python."""
    step()
    with _Capture() as capture:
        result = step()

    def replay():
        for operation, outputs in capture.operations:
            for output, fresh in zip(outputs, tree_leaves(operation()), strict=True):
                if output.data_ptr() != fresh.data_ptr():
                    output.copy_(fresh)
        return result

    return replay


def expected_logits(network, feeds=FEEDS, tokens=TOKENS):
    with torch.no_grad():
        return network(torch.tensor([tokens[: sum(feeds)]])).logits[0, torch.tensor(feeds).cumsum(0) - 1]


def logits_of(decoder, feeds=FEEDS, threads=1, tokens=TOKENS):
    decoder.reserve(sum(feeds), threads)
    decoder.rewind(0)
    chunks = torch.tensor(tokens[: sum(feeds)]).split(feeds)
    return torch.stack([torch.tensor(on_host(decoder.feed(chunk.tolist()))) for chunk in chunks])


def relative_error(actual, expected):
    return float(((torch.as_tensor(actual) - expected).norm(dim=-1) / expected.norm(dim=-1)).max())
