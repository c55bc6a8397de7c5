"""Chooses a model's device and thread count. Run as a module, it lists the devices.

torch takes seconds to import, so it is asked only where there may be a GPU.
"""

import ctypes
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import psutil

from ..common.paths import cache_folder
from ..common.text import size
from ..providers.errors import LaneError, lane_error
from ..providers.events import Fact
from ..providers.spec import Precision
from .worker.messages import CpuShare

BYTES_PER_WEIGHT = {"int8": 1, "fp32": 4, "bf16": 2, "fp16": 2}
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
    def label(self) -> str:
        return f"{'+'.join(self.devices)} {self.precision}"

    def overflow(self) -> LaneError:
        return lane_error(
            f"The model's output overflowed at {self.precision}: it has numbers that are not finite.",
            "Check that the model's files are intact."
            if self.precision == "fp32"
            else "Use `--set 1.precision=fp32` (1 is the lane's number).",
        )


def may_have_gpu() -> bool:
    """Whether this is a Mac, has NVIDIA's driver, or has torch's build for AMD cards."""
    with suppress(OSError):
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    torch_files = getattr(find_spec("torch"), "submodule_search_locations", ())
    return sys.platform == "darwin" or any(any(Path(each).glob("lib/*torch_hip*")) for each in torch_files)


def available_devices() -> list[str]:
    """The devices that torch can use, best first."""
    if not may_have_gpu():
        return ["cpu"]
    from . import gpus

    return [*gpus.available(), "cpu"]


def candidate_devices(requested: str | None, turn: int = 0) -> list[str]:
    """The devices that a lane may use: a single one, or every CUDA GPU if the user did not pick a card.

    Lanes that differ in `turn` prefer different cards, among those of the first card's model.
    """
    available = ["cpu"] if requested == "cpu" else available_devices()
    kind = requested or available[0].partition(":")[0]
    found = [device for device in available if kind in (device, device.partition(":")[0])]
    if not found:
        advice = f"Choose from {', '.join(available)}, as in `--set 1.device={available[0]}`."
        raise lane_error(f"This machine has no device {requested!r} that torch can use.", advice)
    if len(found) == 1:
        return found
    from . import gpus

    alike = [device for device in found if gpus.name(device) == gpus.name(found[0])]
    return list(dict.fromkeys([alike[turn % len(alike)], *found]))


@contextmanager
def loading_in_turn(device: str) -> Iterator[None]:
    """Waits until no other process is loading a model onto a GPU, so that its free memory is known."""
    with ExitStack() as stack:
        if device != "cpu":
            from filelock import FileLock

            with suppress(OSError):  # A cache folder that cannot be written must not stop a race.
                stack.enter_context(FileLock(cache_folder() / "gpu.lock"))
        yield


def place(name: str, parameters: float, candidates: list[str], precision: Precision) -> Placement:
    """Place the model on the first candidate with enough free memory, or else across all of them."""
    needed = parameters * BYTES_PER_WEIGHT[precision] * HEADROOM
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
    if device != "cpu":
        from . import gpus

        return gpus.free_bytes(device)
    free = psutil.virtual_memory().available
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


def thread_budget(share: CpuShare) -> int:
    cores = usable_cores()
    # One core is left for the engine and dashboard. With only two, the workers' low priority must suffice.
    own = cores if share.solo else (cores - 1 if cores > 2 else cores) // share.lanes
    return max(own // 2 if share.halved else own, 1)


def usage_facts(placement: Placement) -> dict[str, Fact]:
    facts: dict[str, Fact] = {"memory_mb": round(psutil.Process().memory_info().rss / 1e6)}
    if placement.device == "cpu":
        return facts
    from . import gpus

    return facts | gpus.usage_facts(placement.devices)


def utilization_facts(placement: Placement) -> dict[str, Fact]:
    if placement.device == "cpu":
        return {}
    from . import gpus

    return gpus.utilization_facts(placement.devices)


def describe(device: str) -> str:
    from . import gpus

    what = f"{usable_cores()} cores" if device == "cpu" else gpus.name(device)
    return f"{device} ({what}, {size(free_bytes(device))} free)"


def _cgroup_numbers(name: str, pattern: str) -> list[int]:
    """Read a container's limit or usage from its cgroup, which psutil does not see."""
    path = CGROUP / name
    found = re.match(pattern, path.read_text()) if path.is_file() else None
    return [int(number) for number in found.groups()] if found else []


if __name__ == "__main__":
    import torch

    print(f"{', '.join(map(describe, available_devices()))}; torch {torch.__version__}")
