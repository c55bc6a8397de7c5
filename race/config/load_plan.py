"""Makes the plan for a load test, and refuses lanes or clusters that cannot take part in one."""

import re
from typing import Any

from msgspec.structs import replace

from ...common.errors import InputError
from ...common.extras import installed, missing
from ...common.limits import MAX_IN_FLIGHT
from ..figures.requirements import parse_requirement
from ..plan.load_shape import LoadShape
from ..plan.plan import Plan
from .cases.given import GENERATED
from .race_file import redact_lanes
from .setup import Setup

_DEFAULT_INPUT_TOKENS = "100"
_DEFAULT_REQUESTS = 100
_DEFAULT_MAX_CONCURRENCY = 256
_MAX_STEPS = 100
_MOST_REQUESTS, _MOST_WORKERS, _LONGEST_S = 10**9, 1024, 10**9
_RAY_ADDRESS = re.compile(r"(ray://)?[\w.\-\[\]:]+:(?P<port>\d{1,5})", re.ASCII)


def _levels(given: object, by: str) -> tuple[float, ...]:
    text = ",".join(map(str, given)) if isinstance(given, list | tuple | range) else str(given)
    whole, most = by == "concurrency", MAX_IN_FLIGHT
    try:
        levels = tuple(sorted({(int if whole else float)(part) for part in text.split(",")}))
    except ValueError:
        levels = ()
    if not (0 < len(levels) <= _MAX_STEPS and all(0 < level <= most for level in levels)):
        kind = "whole numbers" if whole else "numbers"
        raise InputError(f"--{by} takes {kind} above 0 and up to {most:,}, with commas between: 1,4,16.")
    return levels


def load_shape(
    concurrency: object,
    rate: object,
    arrivals: Any,
    requests: int | None,
    duration: float | None,
    goodput: tuple[str, ...],
    ray: str | None,
    ray_workers: int | None,
    max_concurrency: int | None,
) -> LoadShape:
    """The traffic that the flags of `streamrace load`, or a script's arguments, describe."""
    if (concurrency is None) == (rate is None):
        raise InputError("Give either --concurrency or --rate.")
    if arrivals not in ("poisson", "even"):
        raise InputError("--arrivals takes poisson or even.")
    is_number = isinstance(duration, int | float) and duration is not True
    if duration is not None and not (is_number and 0 < (duration or 0) < _LONGEST_S):
        raise InputError("--duration takes seconds above 0.")
    for flag, count, most in (
        ("--requests", requests, _MOST_REQUESTS),
        ("--max-concurrency", max_concurrency, MAX_IN_FLIGHT),
        ("--ray-workers", ray_workers, _MOST_WORKERS),
    ):
        if count is not None and not (type(count) is int and 0 < count <= most):
            raise InputError(f"{flag} takes a whole number from 1 to {most:,}.")
    if ray_workers and not ray:
        raise InputError("--ray-workers goes with --ray.")
    for limit in goodput:
        figure = parse_requirement(limit).figure
        if "." in limit.partition("<")[0].partition(">")[0]:
            raise InputError(
                f"--goodput judges each request, so takes no statistic: write 'ttft_ms<500', not {limit!r}."
            )
        if figure.statistic != "median" or figure.key == "same_length_ms":
            raise InputError(f"--goodput judges each request alone, so it cannot take {figure.key}.")
    by, is_search = "concurrency" if rate is None else "rate", str(concurrency).strip().lower() == "auto"
    if is_search and not goodput:
        raise InputError("--concurrency auto needs a limit to hold, such as --goodput 'ttft_ms<500'.")
    if max_concurrency is not None and not is_search:
        raise InputError("--max-concurrency goes with --concurrency auto.")
    return LoadShape(
        by=by,
        steps=() if is_search else _levels(concurrency if rate is None else rate, by),
        search_up_to=(max_concurrency or _DEFAULT_MAX_CONCURRENCY) if is_search else None,
        arrivals=arrivals,
        requests=requests or (None if duration or is_search else _DEFAULT_REQUESTS),
        duration_s=duration,
        goodput=goodput,
        ray=None if ray == "" else ray,
        ray_workers=ray_workers,
    )


def _check_cluster(setup: Setup, plan: Plan, address: str) -> None:
    if not (parts := _RAY_ADDRESS.fullmatch(str(address))) or int(parts["port"]) > 65_535:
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
    workload = setup.workload
    if not setup.cases:
        if not (workload.input_tokens or workload.lengths):
            workload = replace(workload, input_tokens=_DEFAULT_INPUT_TOKENS)
        setup = setup.replace(cases=GENERATED)
    plan = replace(setup.replace(workload=workload, rounds=None).plan(load=shape), thinking_lanes=())
    for lane in plan.lanes:
        if lane.pipeline:
            raise InputError(
                f"{lane.name} holds one conversation at a time, so it cannot be load tested. "
                "A realtime lane, such as openai/realtime:MODEL, can."
            )
    if shape.ray is not None:
        _check_cluster(setup, plan, shape.ray)
    return plan
