"""The fused step without a GPU: interpreted for its results, and compiled for cards that are not there."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from streamrace.local.decoders.llama_shape import NO_WINDOW, Shape
from streamrace.local.decoders.llama_weights import Layer, LoadedWeights

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="Triton is for Linux")]

# What a consumer card of the Ampere generation gives one block.
SHARED_BYTES = 99 * 1024


def test_the_interpreted_kernels_match_transformers():
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("interpreted_kernels.py")]
    done = subprocess.run(
        command, env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout


def compiled_step(monkeypatch, shape, dtype, capability):
    """The kernels that a step would launch on such a card, in order."""
    from triton.backends.compiler import GPUTarget
    from triton.runtime import JITFunction, driver

    from streamrace.local.decoders.fused.decoder import FusedDecoder

    def new(*size):
        return torch.empty(size, dtype=dtype, device="meta")

    def compile_only(kernel, *arguments, warmup, **options):
        compiled.append(launch(kernel, *arguments, warmup=True, **options))

    card = SimpleNamespace(
        get_current_device=lambda: f"sm_{capability}",
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    compiled, launch = [], JITFunction.run
    monkeypatch.setattr(driver, "_active", card)
    monkeypatch.setattr(JITFunction, "run", compile_only)
    monkeypatch.setattr("streamrace.local.devices.free_bytes", lambda device: 1e12)

    qkv, out, gate_up, down, head = (new(rows, columns) for _, rows, columns in shape.matrices())
    bias = new(shape.qkv_width) if shape.qkv_bias else None
    qk_norm = new(shape.heads + shape.kv_heads, shape.head_size) if shape.qk_norm else None
    norm = new(shape.hidden)
    weights = LoadedWeights(
        shape, head, [Layer(norm, qkv, bias, qk_norm, out, norm, gate_up, down)], norm, head
    )
    FusedDecoder(weights, lambda step: step(), overlap=capability >= 90).reserve(1280, 1)
    return compiled


@pytest.mark.parametrize(
    ("capability", "dtype", "sizes", "extras"),
    [
        (90, torch.bfloat16, (128256, 4096, 14336, 32, 8, 128), False),
        (80, torch.float16, (152064, 3584, 18944, 28, 4, 128), True),
    ],
    ids=["Llama 8B for sm_90", "Qwen 7B for sm_80"],
)
def test_a_real_shape_compiles(capability, dtype, sizes, extras, monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    shape = Shape(*sizes, (NO_WINDOW,), 1e-5, (0.5,) * 64, qkv_bias=extras, qk_norm=extras)
    kernels = compiled_step(monkeypatch, shape, dtype, capability)
    assert [kernel.name for kernel in kernels] == ["project", "attend", "join", *["project"] * 4]
    for kernel in kernels:
        ptx = kernel.asm["ptx"]
        assert kernel.asm["cubin"]
        assert f".target sm_{capability}" in ptx
        assert kernel.metadata.shared <= SHARED_BYTES
        before_wait, waits, _ = ptx.partition("griddepcontrol.wait")
        assert bool(waits) == kernel.metadata.launch_pdl == (capability >= 90)
        assert not waits or "st.global" not in before_wait
        if kernel.name == "project":
            # The weights come 16 bytes at a time, and without waiting for the kernel before.
            loads = [line for line in ptx.splitlines() if "evict_first" in line and "ld.global" in line]
            assert loads
            assert all(".v4.b32" in line and line in before_wait for line in loads)
