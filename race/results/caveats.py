"""Caveats: what makes a result less fair or less certain than its numbers look."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from ...common.text import counted, duration, listed, one_line, percent
from ..metrics.definitions import METRICS, retry_wait_ms
from ..metrics.metric import Metric
from ..metrics.token_counts import CUT_PROMPT_REMEDY, cached_share, cut_prompt_counts, thought
from ..metrics.trace import Trace
from ..records import Header
from ..runs.race_run import RaceRun, Round
from .standings import Standing, by_lane, counted_rounds, shown_metrics
from .status_text import flaw

_UNEQUAL_LENGTHS = 1.5
_LATE_MS = 25
# Vendors cache a prefix from about 1,024 tokens.
_CACHEABLE_CHARACTERS = 4000
_SURELY_WHOLE = 0.75
_DEVICES = ("cpu", "cuda", "mps")
UNFINISHED = "The run is unfinished: its record stops short."
_RELEASE = re.compile(
    r"([-@:](latest|free|nitro|floor|\d{4}-?\d\d-?\d\d|\d\d-\d{4}|\d\d-\d\d|\d{4}|00\d)|\.gguf)+$"
)

Quote = Callable[[str], str]
"""Wraps text that is not ours, for a format in which it could act."""


def _model_family(name: str) -> str:
    """A model's name without its owner, its date, or a vendor's way with punctuation."""
    return re.sub(r"[\W_]", "", _RELEASE.sub("", name.lower().rpartition("/")[2]))


def served_model_caveats(name: str, asked: str, served: Iterable[str | None], quote: Quote) -> list[str]:
    others = sorted({model for model in served if model and _model_family(model) != _model_family(asked)})
    shown = [quote(one_line(model, 80)) for model in others]
    return [f"{name} was answered by {listed(shown)}, not by the model that it asked for."] if others else []


def thinking_caveats(thinkers: list[str], lanes: int) -> list[str]:
    advice = "A first token may be reasoning, so compare first answer."
    return [f"{listed(thinkers)} thought before answering. {advice}"] if thinkers and lanes > 1 else []


def capped_caveats(lanes: list[str]) -> list[str]:
    advice = "Raise --max-tokens for whole answers."
    return [f"The token cap cut off {listed(lanes, most=len(lanes))}. {advice}"] if lanes else []


def estimate_caveats(names: list[str]) -> list[str]:
    return [f"Counts and speeds marked ~ are estimated from the text: {listed(names)}."] if names else []


def dropped_setting_caveats(name: str, settings: Iterable[str]) -> list[str]:
    dropped = sorted(set(settings))
    return [f"{name} does not take {listed(dropped, most=9)}, so raced without."] if dropped else []


def token_cap_caveats(header: Header) -> list[str]:
    if ceiling := header.cap.ceiling:
        asked = header.workload.output_tokens
        return [f"max_tokens holds the token cap to {ceiling}, though output_tokens is {asked}."]
    return []


def lag_caveats(lates_ms: Iterable[float]) -> list[str]:
    late = max(lates_ms, default=0)
    return [f"This machine was busy: a time may be up to {duration(late)} late."] if late > _LATE_MS else []


def _length_ratio(metric: Metric, lanes: Iterable[Standing]) -> float | None:
    """The longest answer over the shortest, where that is enough to sway the metric."""
    lengths = [length for lane in lanes if (length := lane.characters)]
    swayed = metric.favours_short_answers and lengths
    return max(lengths) / min(lengths) if swayed and max(lengths) > min(lengths) * _UNEQUAL_LENGTHS else None


def _ending_caveats(run: RaceRun) -> list[str]:
    found = [UNFINISHED] if run.unfinished else []
    if run.stopped:
        found.append(run.stopped.cause)
    last = run.rounds[-1] if run.rounds and not run.unfinished else None
    if last and last.ended and last.ended.cancelled and not run.stopped:
        fate = (
            "so a lane that was still going has no place"
            if last in counted_rounds(run)
            else "which is left out"
        )
        when = f" in {run.progress}" if run.progress else ""
        found.append(f"The race was cancelled{when}, {fate}.")
    return found


def _when(traces: list[Trace], test: Callable[[Trace], bool]) -> str:
    return f" in {counted(sum(map(test, traces)), 'round')}" if len(traces) > 1 else ""


def _no_answer_caveats(name: str, traces: list[Trace]) -> list[str]:
    def silent(trace: Trace) -> bool:
        return flaw(trace) == "unanswered"

    found: list[str] = []
    if any(trace.filtered for trace in traces):
        when = _when(traces, lambda trace: trace.filtered)
        found.append(f"A content filter or a refusal stopped {name}{when}, which ranks as a failure.")
    if any(map(silent, traces)):
        capped = any(trace.capped for trace in filter(silent, traces))
        advice = " It reached the token cap first: raise --max-tokens." if capped else ""
        found.append(f"{name} gave no answer{_when(traces, silent)}, which ranks as a failure.{advice}")
    return found


def _undefined_caveats(lanes: list[Standing], deciding: Metric, names: list[str]) -> list[str]:
    """Says how many rounds are behind a figure in the table, where that is not all of them."""
    found: list[str] = []
    for metric in (each for each in shown_metrics(lanes, deciding) if not each.pooled):
        counts = {names[each.lane]: len(each.sample(metric).ranked) for each in lanes}
        rounds = len(lanes[0].traces)
        partial = [
            f"{count} for {name}"
            for name, count in counts.items()
            if count < rounds and (count or (metric is deciding and rounds > 1))
        ]
        if partial and all(trace.status for each in lanes for trace in each.traces):
            left_out = f"Rounds with no figure for {metric.label} are left out"
            found.append(f"{left_out}. Of {rounds}, that leaves {listed(partial, 8)}.")
    return found


def _cache_caveats(run: RaceRun, lanes: list[Standing], names: list[str]) -> list[str]:
    shares = {names[each.lane]: cached_share(each.traces) for each in lanes}
    priced = [names[each.lane] for each in lanes if any(trace.cost_usd for trace in each.traces)]
    cached, found = {name: share for name, share in shares.items() if share}, []
    if cached:
        parts = [f"{percent(share)} for {name}" for name, share in cached.items()]
        found.append(f"Input tokens that came from a cache: {listed(parts, most=8)}.")
    if run.header.workload.cache_mode == "none":
        given = (run.header.settings, *run.cases.settings)
        if priced and len(run.rounds) > 1 and any(len(s.system or "") > _CACHEABLE_CHARACTERS for s in given):
            found.append(
                "Each request was made unique, so the system prompt was paid for in full every time. "
                "To price it as production would, with the provider's cache, use --cache prefix."
            )
        return found
    if cached and (silent := [name for name in priced if shares[name] is None]):
        found.append(f"No cached count was reported by {listed(silent, most=8)}, so no discount is counted.")
    return found


def _unpriced_caveats(run: RaceRun, lanes: list[Standing], names: list[str]) -> list[str]:
    answered = [each for each in lanes if each.failures < len(each.traces)]
    unpriced = [each.lane for each in answered if all(trace.cost_usd is None for trace in each.traces)]
    none_is_hosted = not any(spec.url for spec in run.header.lanes)
    if not unpriced or none_is_hosted or len(answered) < 2 or not any(each.tally[1] for each in lanes):
        return []
    which = listed([names[lane] for lane in unpriced]) if len(unpriced) < len(answered) else "any lane"
    return [f"No price is known for {which}, so that cost is left out. Give a lane its `price` to count it."]


def _unchecked_caveats(rounds: list[Round]) -> list[str]:
    questions = [each.question for each in rounds]
    if any(each.asked.reference for each in questions) and not any(each.expect for each in questions):
        return ['No answer was checked, so a lane that is wrong can win. Give the cases an "expect".']
    kinds = [{trace.grade.checked for trace in each.traces if trace.grade} for each in rounds]
    form_only = sum("form" in each and "answer" not in each for each in kinds)
    if not (form_only and any("answer" in each for each in kinds)):
        return []
    return [
        f"In {form_only:,} of {len(rounds):,} rounds nothing is expected, so any valid JSON or tool call "
        'counts as right. Give those cases an "expect".'
    ]


def _cut_prompt_caveats(name: str, traces: list[Trace]) -> list[str]:
    def is_short(trace: Trace) -> bool:
        return trace.answered and 0 < (trace.usage.input_tokens or 0) < trace.tokens_sent * _SURELY_WHOLE

    found: list[str] = []
    for test, words in (
        (lambda trace: trace.prompt_was_cut, "cut the prompt{}, which ranks as a failure"),
        (is_short, "may have cut the prompt{}, which would flatter its times"),
    ):
        if worst := max(filter(test, traces), key=lambda trace: trace.tokens_sent, default=None):
            found.append(f"{name} {words.format(_when(traces, test))}: it {cut_prompt_counts(worst)}.")
    return [f"{' '.join(found)} {CUT_PROMPT_REMEDY}"] if found else []


def sharing_caveats(names: list[str], shared: Iterable[tuple[int, str | None]]) -> list[str]:
    """`shared` pairs lanes with the device or machine that each shared."""
    users: defaultdict[str, list[str]] = defaultdict(list)
    for lane, place in sorted((lane, place) for lane, place in set(shared) if place):
        users[place].append(names[lane])
    return [
        f"{listed(lanes)} shared one {'device' if place.startswith(_DEVICES) else 'machine'}; --solo gives "
        "each the whole of it."
        for place, lanes in users.items()
    ]


def caveats(
    run: RaceRun, metric: Metric | None = None, names: list[str] | None = None, quote: Quote = str
) -> list[str]:
    metric, names = metric or METRICS[run.header.metric], names or run.names
    rounds = counted_rounds(run)
    lanes = by_lane(rounds, len(names))

    def where(test: Callable[[Trace], object]) -> list[str]:
        return [names[each.lane] for each in lanes if any(map(test, each.traces))]

    def cut(trace: Trace) -> bool:
        is_meant = run.header.workload.lengths and run.header.prompt_is_generated
        return flaw(trace) == "cut off" and not is_meant

    found = _ending_caveats(run) + _unchecked_caveats(rounds) + token_cap_caveats(run.header)
    for each, name, spec in zip(lanes, names, run.header.lanes, strict=True):
        found += _cut_prompt_caveats(name, each.traces) + _no_answer_caveats(name, each.traces)
        found += served_model_caveats(name, spec.model, (trace.served_model for trace in each.traces), quote)
    found += capped_caveats([names[s.lane] + _when(s.traces, cut) for s in lanes if any(map(cut, s.traces))])
    found += thinking_caveats(where(lambda trace: thought(trace) and not trace.speaks), len(lanes))
    found += _undefined_caveats(lanes, metric, names)
    if ratio := _length_ratio(metric, lanes):
        advice = " To rank by speed alone, use --metric same_length_ms." if metric.since_t0 else ""
        found.append(f"Answers differ {ratio:.1f}× in characters, which favours the short one.{advice}")
    found += sharing_caveats(names, (each for round_ in rounds for each in enumerate(run.shared_in(round_))))
    found += estimate_caveats(where(_speed_is_estimated))
    found += _cache_caveats(run, lanes, names) + _unpriced_caveats(run, lanes, names)
    waits = {"retries": retry_wait_ms, "your per-minute limit": lambda trace: trace.throttled_s * 1000}
    for cause, wait in waits.items():
        totals = ((names[each.lane], sum(wait(trace) or 0 for trace in each.traces)) for each in lanes)
        if lost := [f"{duration(ms)} for {name}" for name, ms in totals if ms]:
            found.append(f"The times leave out what was lost to {cause}: {listed(lost, most=8)}.")
    for each in lanes:
        found += dropped_setting_caveats(
            names[each.lane], (name for trace in each.traces for name in trace.ready.dropped)
        )
    return found + lag_caveats(round_.ended.late_ms for round_ in rounds if round_.ended)


def _speed_is_estimated(trace: Trace) -> bool:
    return trace.answered and trace.chunks.utf8_bytes > 0 and METRICS["tokens_per_s"].is_estimated(trace)
