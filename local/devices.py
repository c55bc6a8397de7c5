"""Chooses a model's device, precision and thread count. Run as a module, it lists the devices."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch

from ..common.text import size
from ..providers.errors import lane_error
from ..providers.events import Fact
from .worker.messages import CpuShare, Precision

DTYPES = {"int8": torch.int8, "fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# Memory needed beyond the weights, for activations and an initial KV cache.
HEADROOM = 1.15
CGROUP = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Placement:
    devices: tuple[str, ...]
    """More than one when the model is spread over several GPUs."""
    precision: Precision

    @property
    def device(self) -> str:
        return self.devices[0]

    @property
    def dtype(self) -> torch.dtype:
        return DTYPES[self.precision]

    @property
    def label(self) -> str:
        return f"{'+'.join(self.devices)} {self.precision}"


def available_devices() -> list[str]:
    """The devices that torch can use, best first."""
    cuda = [f"cuda:{index}" for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0)]
    return [*cuda, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]


def candidate_devices(requested: str | None) -> list[str]:
    """The devices that a lane may use: a single one, or every CUDA GPU if the user did not pick a card."""
    available = available_devices()
    kind = requested or available[0].partition(":")[0]
    found = [device for device in available if kind in (device, device.partition(":")[0])]
    if not found:
        advice = f"Choose from {', '.join(available)}, as in `--set 1.device={available[0]}`."
        raise lane_error(f"This machine has no device {requested!r} that torch can use.", advice)
    return found


def use_device(device: str) -> None:
    if device.startswith("cuda"):
        torch.cuda.set_device(device)
        # cuDNN attention builds a plan for each new length of prompt or reply, which would be timed.
        torch.backends.cuda.enable_cudnn_sdp(False)


def float_precision(device: str) -> Precision:
    if device == "cpu":
        return "fp32"
    # Older cards only emulate bf16, slowly.
    return "bf16" if device != "mps" and torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"


def place(name: str, parameters: float, candidates: list[str], precision: Precision) -> Placement:
    """Place the model on the first candidate with enough free memory, or else across all of them."""
    needed = parameters * DTYPES[precision].itemsize * HEADROOM
    free = 0
    for device in candidates:
        free += (here := free_bytes(device))
        if needed <= here:
            return Placement((device,), precision)
    if needed <= free:
        return Placement(tuple(candidates), precision)
    smaller = ", use `--set 1.precision=bf16` (1 is the lane's number)" if precision == "fp32" else ""
    raise lane_error(
        f"{name} needs about {size(needed)} at {precision}, "
        f"but {'+'.join(candidates)} has {size(free)} free.",
        f"Pick a smaller model{smaller} or close other programs.",
    )


def require_cache_memory(device: str, needed: int, tokens: int) -> None:
    if needed > (free := free_bytes(device)):
        raise lane_error(
            f"The KV cache for {tokens:,} tokens needs {size(needed)}, but {device} has {size(free)} free.",
            "Lower --max-tokens or shorten the prompt.",
        )


def free_bytes(device: str) -> int:
    if device.startswith("cuda"):
        reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + reusable
    free = psutil.virtual_memory().available
    if device == "mps":
        return min(free, torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory())
    if limit := _cgroup_numbers("memory.max", r"(\d+)"):
        # The page cache counts against a container's limit too, but can be reclaimed.
        return min(free, limit[0] - sum(_cgroup_numbers("memory.stat", r"anon (\d+)")))
    return free


def usable_cores() -> int:
    """The number of physical cores available. Hyper-threads add nothing to memory-bound work."""
    limits = [psutil.cpu_count(logical=False) or psutil.cpu_count() or 1]
    if hasattr(psutil.Process, "cpu_affinity"):
        limits.append(len(psutil.Process().cpu_affinity() or ()))
    if quota := _cgroup_numbers("cpu.max", r"(\d+) (\d+)"):
        limits.append(quota[0] // quota[1])
    return max(min(limits), 1)


def thread_budget(cores: int, share: CpuShare) -> int:
    # One core is left for the engine and dashboard. With only two, the workers' low priority must suffice.
    own = cores if share.solo else (cores - 1 if cores > 2 else cores) // share.lanes
    return max(own // 2 if share.halved else own, 1)


def memory_facts(placement: Placement) -> dict[str, Fact]:
    facts: dict[str, Fact] = {"memory_mb": round(psutil.Process().memory_info().rss / 1e6)}
    if placement.device == "mps":
        facts["gpu_memory_mb"] = round(torch.mps.driver_allocated_memory() / 1e6)
    elif placement.device != "cpu":
        facts["gpu_memory_mb"] = round(sum(map(torch.cuda.memory_reserved, placement.devices)) / 1e6)
    return facts


def utilization_facts(placement: Placement) -> dict[str, Fact]:
    if placement.device.startswith("cuda"):
        # This needs NVML, whose errors have no common base class, and it must never fail a race.
        with suppress(Exception):
            return {"gpu_utilization_percent": max(map(torch.cuda.utilization, placement.devices))}
    return {}


def describe(device: str) -> str:
    if device == "cpu":
        what = f"{usable_cores()} cores"
    else:
        what = "Apple GPU" if device == "mps" else torch.cuda.get_device_name(device)
    return f"{device} ({what}, {size(free_bytes(device))} free)"


def _cgroup_numbers(name: str, pattern: str) -> list[int]:
    """Read a container's limit or usage from its cgroup, which psutil does not see."""
    path = CGROUP / name
    found = re.match(pattern, path.read_text()) if path.is_file() else None
    return [int(number) for number in found.groups()] if found else []


if __name__ == "__main__":
    print(f"{', '.join(map(describe, available_devices()))}; torch {torch.__version__}")
