"""Estimates what a run may cost, before it starts."""

import random
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...common.errors import InputError
from ...common.text import counted, dollars, listed
from ...common.tokens import generous_count
from ...providers.events import Usage
from ...providers.protocols.base.http import merged
from ...providers.protocols.base.json_fields import encode_json
from ...providers.request import Message, Request
from ...providers.spec import LaneSpec
from ...providers.vendors.prices import cost_usd
from .judging import JudgingPlan, judge_request
from .plan import Plan

ASK_FROM_USD = 1.0
# Below this, even the most expensive models cost too little to be worth loading the price table for.
_LARGE_TOKENS = 20_000
_SAMPLED = 50
_LONG_TURN_S = 120
# Generous figures for what is billed beside the text.
_TOKENS_PER_MESSAGE, _TOKENS_PER_FILE, _FILE_BYTES_PER_TOKEN = 8, 5000, 50
_CAP_NAMES = re.compile(
    r"max(completion|output|new|responseoutput)?tokens(tosample)?|maxgenlen|n(um)?predict", re.I
)
_REPLY_COUNT_NAMES = re.compile(r"n|bestof|candidatecount|numgenerations|numreturnsequences", re.I)
_UNCAPPED, _SMALLEST_RESPONSES_CAP = 400_000, 16
"""The first is more than any model writes in one reply."""


class Estimate(NamedTuple):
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
    if spec.always_listens:
        return Usage(0, 0, session_seconds=_LONG_TURN_S)
    spoken = output if spec.uses_websocket and spec.speaks else None
    return Usage(tokens + unknown_replies * output, output, output_audio_tokens=spoken)


def _planned_usage(plan: Plan, lane: int, number: int) -> Usage:
    position = plan.position(number)
    own_replies = position.turn if plan.cases.items[position.case].scripted else 0
    # A load test's lengths go by step, so here its requests take them in turn.
    lengths = plan.workload.lengths if plan.load else ()
    request = plan.request(lane, number, length=lengths[number % len(lengths)] if lengths else None)
    usage = _worst_usage(plan.lanes[lane], request, own_replies)
    if not (results := plan.tool_results(number)):
        return usage
    # Each step of a task sends all the steps before it again, with their results.
    steps, made = plan.workload.max_steps, usage.output_tokens or 0
    added = made + generous_count(max((each.result for each in results), key=len))
    return Usage(steps * (usage.input_tokens or 0) + added * steps * (steps - 1) // 2, steps * made)


def _judges_usage(plan: Plan, judge: LaneSpec, number: int) -> Usage:
    """For every lane's answer in one round. Each answer is taken to run to its cap."""
    position, request = plan.position(number), plan.request(0, number)
    case, none = plan.cases.items[position.case], Message("assistant", "")
    expect = case.expectation(position.turn, plan.workload.expect)
    reference = case.turns[position.turn].reference
    if plan.against is None and not reference and not (expect and expect.judge):
        return Usage(0, 0)
    said = (Message("system", request.settings.system or ""), *request.messages)
    asked = judge_request(judge, said, none, reference or none, expect and expect.judge)
    usage, lanes = _worst_usage(judge, asked), [n for n in range(len(plan.lanes)) if n != plan.against]
    caps = [plan.request(lane, number).max_tokens for lane in range(len(plan.lanes))]
    shared = (usage.input_tokens or 0) + (0 if plan.against is None else caps[plan.against])
    return Usage(sum(shared + caps[lane] for lane in lanes), (usage.output_tokens or 0) * len(lanes))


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


def _is_paid(spec: LaneSpec) -> bool:
    return not spec.simulated and (bool(spec.entry.options.price) or not spec.local)


def _sampled(total: int) -> list[int]:
    """Spread over the run, since a file's first cases may be its shortest."""
    return random.Random(0).sample(range(1, total + 1), min(total, _SAMPLED))


def _estimate(
    usages: list[tuple[LaneSpec, list[Usage]]], total: int, basis: str, budget: float | None
) -> Estimate | None:
    """Each paid lane comes with a sample of its `total` requests."""
    scale = total / min(total, _SAMPLED)
    every = (usage for _, each in usages for usage in each)
    tokens = scale * sum((usage.input_tokens or 0) + (usage.output_tokens or 0) for usage in every)
    if tokens < _LARGE_TOKENS and not (usages and budget):
        return None
    costs = [(spec.name, [cost_usd(spec, usage) for usage in each]) for spec, each in usages]
    usd = scale * sum(cost or 0 for _, each in costs for cost in each)
    unknown = listed([name for name, each in costs if None in each] or [""])
    worst = f"This may cost up to about {dollars(usd)} for {basis}, if replies run to their cap."
    sentences = [worst] if usd else []
    if unknown and (usd or budget):
        sentences.append(f"No price is known for {unknown}, so no estimate or budget counts it.")
    return Estimate(usd, " ".join(sentences)) if sentences else None


def estimate(plan: Plan, requests: int | None) -> Estimate | None:
    """The worst-case cost, or None for a small or free run. `requests` is per lane, or None if unknown."""
    numbers = _sampled(total := requests or 1000)
    usages = [
        (spec, [_planned_usage(plan, lane, number) for number in numbers])
        for lane, spec in enumerate(plan.lanes)
        if _is_paid(spec)
    ]
    noun, steps = "task" if plan.cases.has_tasks else "request", counted(plan.workload.max_steps, "step")
    basis = counted(requests, noun) if requests else f"every 1,000 {noun}s"
    basis += f" of {steps} per lane" if plan.cases.has_tasks else " per lane"
    if (judge := plan.judge) and _is_paid(judge):
        usages.append((judge, [_judges_usage(plan, judge, number) for number in numbers]))
        basis += " and the judge"
    return _estimate(usages, total, basis, plan.workload.budget)


def estimate_judging(plan: JudgingPlan) -> Estimate | None:
    if not (plan.answers and _is_paid(plan.judge)):
        return None
    total = len(plan.answers)
    usages = [_worst_usage(plan.judge, plan.answers[number - 1].request) for number in _sampled(total)]
    return _estimate([(plan.judge, usages)], total, f"judging {counted(total, 'answer')}", plan.budget)
