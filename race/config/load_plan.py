"""Makes the plan for a load test, and refuses lanes or clusters that cannot take part in one."""

import re

from msgspec.structs import replace

from ...common.errors import InputError
from ...common.extras import installed, missing
from ..plan.load_shape import LoadShape
from ..plan.plan import Plan
from ..plan.workload import AFTER_FILLER
from .race_file import redact_lanes
from .setup import Setup

_DEFAULT_INPUT_TOKENS = "100"
_RAY_ADDRESS = re.compile(r"(ray://)?[\w.\-\[\]:]+:(?P<port>\d{1,5})", re.ASCII)


def _check_cluster(setup: Setup, plan: Plan, address: str) -> None:
    if not (parts := _RAY_ADDRESS.fullmatch(address)) or int(parts["port"]) > 65_535:
        raise InputError("--ray takes the address of a running cluster's head, as HOST:PORT.")
    if not installed("ray"):
        raise InputError(missing("--ray", "ray"))
    if any(lane.local for lane in plan.lanes):
        raise InputError(
            "A local lane cannot be loaded from a cluster. Put it behind `streamrace serve` first."
        )
    if redact_lanes(setup) != setup.lanes:
        raise InputError(
            "A lane has a header or address that may hold a key, and keys are not sent to a cluster. "
            "Use key_env, and set that variable on each node."
        )


def load_plan(setup: Setup, shape: LoadShape) -> Plan:
    workload = replace(setup.workload, warmup=0)
    if not setup.prompts:
        workload = replace(workload, input_tokens=workload.input_tokens or _DEFAULT_INPUT_TOKENS)
    setup = setup.replace(workload=workload, prompts=setup.prompts or (AFTER_FILLER,))
    plan = replace(setup.plan(), load=shape)
    for lane in plan.lanes:
        if lane.is_voice:
            raise InputError(f"{lane.name} holds one conversation at a time, so it cannot be load tested.")
    if shape.ray:
        _check_cluster(setup, plan, shape.ray)
    return plan
