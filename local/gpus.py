"""What torch knows about this machine's GPUs."""

from collections.abc import Sequence
from contextlib import suppress

import psutil
import torch

from ..providers.events import Fact
from ..providers.spec import Precision


def available() -> list[str]:
    cuda = [f"cuda:{index}" for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0)]
    return [*cuda, *(["mps"] if torch.backends.mps.is_available() else [])]


def name(device: str) -> str:
    return "Apple GPU" if device == "mps" else torch.cuda.get_device_name(device)


def use(device: str) -> None:
    if device.startswith("cuda"):
        torch.cuda.set_device(device)
        # cuDNN attention builds a plan for each new length of prompt or reply, which would be timed.
        torch.backends.cuda.enable_cudnn_sdp(False)


def float_precision(device: str) -> Precision:
    if device == "cpu":
        return "fp32"
    # Some models, such as Gemma 3, overflow fp16, but older GPUs only emulate bf16, slowly.
    if device == "mps":
        return "bf16" if torch.backends.mps.is_macos_or_newer(14, 0) else "fp16"
    return "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"


def generation(device: str) -> int:
    """An NVIDIA card's major compute capability: 8 for Ampere, 9 for Hopper. It is 0 for any other device."""
    is_nvidia = device.startswith("cuda") and not torch.version.hip
    return torch.cuda.get_device_capability(device)[0] if is_nvidia else 0


def free_bytes(device: str) -> int:
    if device == "mps":
        allowed = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
        return min(psutil.virtual_memory().available, allowed)
    reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + reusable


def usage_facts(devices: Sequence[str]) -> dict[str, Fact]:
    on_mac = devices[0] == "mps"
    used = torch.mps.driver_allocated_memory() if on_mac else sum(map(torch.cuda.memory_reserved, devices))
    return {"gpu_memory_mb": round(used / 1e6), **utilization_facts(devices)}


def utilization_facts(devices: Sequence[str]) -> dict[str, Fact]:
    if devices[0] != "mps":
        # This needs NVML, whose errors have no common base class, and it must never fail a race.
        with suppress(Exception):
            return {"gpu_utilization_percent": max(map(torch.cuda.utilization, devices))}
    return {}
