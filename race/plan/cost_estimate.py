"""Estimates what a run may cost, before it starts."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...common.errors import InputError
from ...common.text import counted, dollars, listed
from ...common.tokens import generous_count
from ...providers.events import Usage
from ...providers.protocols.base.http import merged
from ...providers.protocols.base.json_fields import encode_json
from ...providers.request import Request
from ...providers.spec import LaneSpec
from ...providers.vendors.prices import cost_usd
from .plan import Plan

ASK_FROM_USD = 1.0
# Below this, even the most expensive models cost too little to be worth loading the price table for.
_LARGE_TOKENS = 20_000
_SAMPLED = 50
# Generous figures for what is billed beside the text.
_TOKENS_PER_MESSAGE, _TOKENS_PER_FILE, _FILE_BYTES_PER_TOKEN = 8, 5000, 50
_CAP_NAMES = re.compile(
    r"max(completion|output|new|responseoutput)?tokens(tosample)?|maxgenlen|n(um)?predict", re.I
)
_REPLY_COUNT_NAMES = re.compile(r"n|bestof|candidatecount|numgenerations|numreturnsequences", re.I)
_UNCAPPED, _SMALLEST_RESPONSES_CAP = 400_000, 16
"""The first is more than any model writes in one reply."""


@dataclass(frozen=True)
class Estimate:
    usd: float
    sentence: str


def exceeds(usd: float, budget: float) -> bool:
    return usd > budget * (1 + 1e-9)  # Sums of prices are not exact.


def worst_cost(spec: LaneSpec, request: Request) -> float | None:
    """What one request costs if none of it is cached and its reply runs to the token cap."""
    return cost_usd(spec, _worst_usage(spec, request))


def _values_of(names: re.Pattern[str], body: Any) -> Iterator[Any]:
    """At any depth, since each protocol has its own place for them."""
    for name, value in body.items() if isinstance(body, dict) else ():
        is_named = names.fullmatch(name.replace("_", "")) and not isinstance(value, dict)
        yield from [value] if is_named else _values_of(names, value)


def _whole(value: Any) -> int:
    """0 for what is no count, such as null, -1 or "inf"."""
    return int(float(value)) if re.fullmatch(r"\d{1,12}(\.\d*)?", str(value)) else 0


def _most_output(spec: LaneSpec, request: Request, extra: dict[str, Any]) -> int:
    """`extra_body` is merged into the request last, so it can raise the cap, lift it, or ask for several."""
    caps = [request.max_tokens, *(_whole(value) or _UNCAPPED for value in _values_of(_CAP_NAMES, extra))]
    if spec.api == "responses":
        caps.append(_SMALLEST_RESPONSES_CAP)
    return max(caps) * max([1, *map(_whole, _values_of(_REPLY_COUNT_NAMES, extra))])


def _worst_usage(spec: LaneSpec, request: Request, unknown_replies: int = 0) -> Usage:
    settings = request.settings
    extra = merged((spec.vendor_row or {}).get("extra_body", {}), spec.entry.options.extra_body or {})
    texts = [settings.system or "", *(m.text + "".join(map(str, m.calls)) for m in request.messages)]
    texts += [encode_json(each) for each in (settings.tools, settings.json_output, extra) if each]
    tokens = sum(generous_count(text) + _TOKENS_PER_MESSAGE for text in texts)
    for file in request.files:
        tokens += _TOKENS_PER_FILE + (0 if file.kind == "image" else len(file.data) // _FILE_BYTES_PER_TOKEN)
    output = _most_output(spec, request, extra)
    spoken = output if spec.uses_websocket and spec.speaks else None
    return Usage(tokens + unknown_replies * output, output, output_audio_tokens=spoken)


def _planned_usage(plan: Plan, lane: int, number: int) -> Usage:
    position = plan.position(number)
    own_replies = position.turn if plan.cases.items[position.case].scripted else 0
    # A load test's lengths go by step, so here its requests take them in turn.
    lengths = plan.workload.lengths if plan.load else ()
    request = plan.request(lane, number, length=lengths[number % len(lengths)] if lengths else None)
    return _worst_usage(plan.lanes[lane], request, own_replies)


def check_budget(plan: Plan, spent_usd: float) -> None:
    """Refuses a run whose first round could already pass the budget."""
    if (budget := plan.workload.budget) is None:
        return
    number = plan.first_round
    worst = sum(worst_cost(spec, plan.request(lane, number)) or 0 for lane, spec in enumerate(plan.lanes))
    if exceeds(spent_usd + worst, budget):
        spent = f", of which {dollars(spent_usd)} is spent" if spent_usd else ""
        in_body = any(spec.entry.options.extra_body for spec in plan.lanes)
        cap = "the token cap, also in extra_body" if in_body else "--max-tokens"
        raise InputError(
            f"Nothing was sent: one request in each lane could cost {dollars(worst)}, and the budget is "
            f"{dollars(budget)}{spent}. Raise --budget, or lower {cap}."
        )


def estimate(plan: Plan, requests: int | None) -> Estimate | None:
    """The worst-case cost, or None for a small or free run. `requests` is per lane, or None if unknown."""
    paid = [
        index
        for index, lane in enumerate(plan.lanes)
        if lane.entry.options.price or not (lane.local or lane.simulated)
    ]
    total = requests or 1000
    # Spread over the run, since a file's first cases may be its shortest.
    numbers = random.Random(0).sample(range(1, total + 1), min(total, _SAMPLED))
    scale = total / len(numbers)
    usages = {lane: [_planned_usage(plan, lane, number) for number in numbers] for lane in paid}
    every = (usage for each in usages.values() for usage in each)
    tokens = scale * sum((usage.input_tokens or 0) + (usage.output_tokens or 0) for usage in every)
    if tokens < _LARGE_TOKENS and not (paid and plan.workload.budget):
        return None
    costs = {lane: [cost_usd(plan.lanes[lane], usage) for usage in usages[lane]] for lane in paid}
    usd = scale * sum(cost or 0 for each in costs.values() for cost in each)
    unknown = listed([plan.lanes[lane].name for lane in paid if None in costs[lane]] or [""])
    basis = f"{counted(requests, 'request')} per lane" if requests else "every 1,000 requests per lane"
    worst = f"This may cost up to about {dollars(usd)} for {basis}, if replies run to their cap."
    sentences = [worst] if usd else []
    if unknown and (usd or plan.workload.budget):
        sentences.append(f"No price is known for {unknown}, so no estimate or budget counts it.")
    return Estimate(usd, " ".join(sentences)) if sentences else None
