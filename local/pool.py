"""Keeps local models loaded from one race to the next."""

import asyncio
from collections.abc import Sequence

from ..providers.lane import Conditions, Lane
from ..providers.spec import LaneSpec
from .lane import LocalLane
from .messages import CpuShare, ModelChoice


class LocalPool:
    def __init__(self) -> None:
        self._lanes: list[LocalLane] = []
        self._solo = False

    async def lanes(self, specs: Sequence[LaneSpec], conditions: Conditions) -> list[Lane]:
        """A lane for each spec, in order. Workers that none of them needs are ended."""
        spare, self._lanes = self._lanes, []
        self._solo = conditions.solo
        for choice in map(_choice, specs):
            lane = next((lane for lane in spare if lane.choice == choice), None)
            if lane:
                spare.remove(lane)
            else:
                lane = LocalLane(choice, self._cpu_share)
            lane.conditions = conditions
            self._lanes.append(lane)
        await asyncio.gather(*(lane.close() for lane in spare))
        return list(self._lanes)

    async def close(self) -> None:
        await self.lanes([], Conditions())

    def _cpu_share(self) -> CpuShare:
        on_cpu = sum(lane.device in (None, "cpu") for lane in self._lanes)
        return CpuShare(max(on_cpu, 1), self._solo)


def _choice(spec: LaneSpec) -> ModelChoice:
    options = spec.entry.options
    return ModelChoice(
        spec.model, spec.api == "embeddings", options.device, options.precision, options.trust_remote_code
    )
