"""`LanePool`: opens lanes from their specs, and keeps them open between races."""

import asyncio
from collections.abc import Sequence
from functools import partial

import msgspec

from ...local.pool import LocalPool
from ...local.voice.lane import VoicePipeline
from ...providers.http.lane import HttpLane
from ...providers.lane import Conditions, Lane
from ...providers.realtime.lane import RealtimeLane
from ...providers.simulated import SimulatedLane
from ...providers.spec import LaneSpec
from ...providers.spoken_call import SpokenCall


class LanePool:
    """A lane that races again keeps its connections, its per-minute limits and its loaded model."""

    def __init__(self, warm: bool = True, adapt: bool = False) -> None:
        """With `adapt`, lanes change settings that a model refuses, which is wrong for a server's clients."""
        self._open_lane = partial(open_remote_lane, warm=warm, adapt=adapt)
        self._local = LocalPool()
        self._others: dict[bytes, Lane] = {}

    async def lanes_for(self, specs: Sequence[LaneSpec], conditions: Conditions) -> list[Lane]:
        local = iter(await self._local.lanes(specs, conditions))
        speech = iter(self._local.speech_workers)
        idle, self._others = self._others, {}
        lanes: list[Lane] = []
        for spec in specs:
            if spec.local:
                lanes.append(next(local))
                continue
            key = msgspec.json.encode((spec, conditions))
            lane = self._others[key] = idle.pop(key, None) or self._open_lane(spec, conditions)
            lanes.append(lane)
        await asyncio.gather(*(lane.close() for lane in idle.values()))
        for index, (spec, lane) in enumerate(zip(specs, lanes, strict=True)):
            if spec.pipeline:
                lanes[index] = SpokenCall(VoicePipeline(lane, next(speech)))
            elif isinstance(lane, RealtimeLane):
                lanes[index] = SpokenCall(lane, lane.hang_up)
        return lanes

    async def close(self) -> None:
        await asyncio.gather(self._local.close(), *(lane.close() for lane in self._others.values()))


def open_remote_lane(spec: LaneSpec, conditions: Conditions, warm: bool = True, adapt: bool = False) -> Lane:
    """Opens a hosted lane, or a simulated one that stands in for it."""
    if spec.simulated:
        return SimulatedLane(spec)
    if spec.uses_websocket:
        return RealtimeLane(spec, conditions, warm)
    return HttpLane(spec, conditions, warm, adapt)
