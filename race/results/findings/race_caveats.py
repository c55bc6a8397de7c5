"""A race's caveats, and why its requests failed."""

from collections import Counter
from collections.abc import Callable, Iterator

from ....common.text import duration, percent
from ...figures.cell import Cell
from ...metrics.definitions import METRICS, retry_wait_ms
from ...metrics.metric import Metric
from ...metrics.token_counts import CUT_PROMPT_REMEDY, cached_share, cut_prompt_counts
from ...metrics.trace import Trace
from ...runs.race_run import RaceRun
from ..standings import shown_figures
from . import caveats
from .finding import Finding, Name, Quoted, Words, series, spaced
from .judge import judge_caveats

_UNEQUAL_LENGTHS = 1.5
# Vendors cache a prefix from about 1,024 tokens.
_CACHEABLE_CHARACTERS = 4000
_SURELY_WHOLE = 0.75
_MOSTLY = 4
_SPEED = METRICS["tokens_per_s"]


def _for_each(figures: dict[int, str]) -> Words:
    return series([(f"{figure} for ", Name(lane)) for lane, figure in figures.items()], most=8)


def _failures(run: RaceRun) -> Iterator[Finding]:
    """Each way in which a lane's requests failed, warm-ups included."""
    for lane in range(len(run.names)):
        failures = (each.traces[lane].failure for each in run.rounds)
        for failure, count in Counter(f for f in failures if f and f.status != "cancelled").most_common():
            when = f" in {count:,} of {len(run.rounds):,} rounds" if len(run.rounds) > 1 else ""
            claim = Name(lane), f" ended with status {failure.status}{when}"
            yield caveats.failed(claim, failure)


def _cancelled(run: RaceRun) -> Iterator[Finding]:
    last = run.rounds[-1] if run.rounds and not run.unfinished else None
    if last and last.ended and last.ended.cancelled and not run.stopped:
        counts = last is run.counted_rounds[-1]
        fate = "so a lane that was still going has no place." if counts else "which is left out."
        yield Finding("caveat", f"The race was cancelled{run.progress and f' in {run.progress}'}", ", ", fate)


def _cut_prompts(cell: Cell) -> Iterator[Finding]:
    def is_short(trace: Trace) -> bool:
        return trace.answered and 0 < (trace.usage.input_tokens or 0) < trace.tokens_sent * _SURELY_WHOLE

    found: list[Words] = []
    counted_in = [trace for trace in cell.traces if trace.tokens_sent]
    for traces, what, so in (
        ([trace for trace in counted_in if trace.prompt_was_cut], "cut", "ranks as a failure"),
        (list(filter(is_short, counted_in)), "may have cut", "would flatter its times"),
    ):
        if worst := max(traces, key=lambda trace: trace.tokens_sent, default=None):
            claim = Name(cell.lane), f" {what} the prompt", caveats.when([cell], len(traces))
            found.append((claim, f", which {so}: it {cut_prompt_counts(worst)}"))
    if found:
        yield Finding("caveat", spaced(found, ". "), advice=CUT_PROMPT_REMEDY)


def _no_answers(cell: Cell) -> Iterator[Finding]:
    name = Name(cell.lane)
    for flaw, claim in {
        "filtered": ("A content filter or a refusal stopped ", name),
        "silent": (name, " made no sound"),
        "unanswered": (name, " gave no answer"),
    }.items():
        if count := cell.tally.flaws[flaw]:
            was_capped = any(trace.capped and trace.flaw == flaw for trace in cell.traces)
            advice = "It reached the token cap first: raise --max-tokens." if was_capped else ""
            claim = claim, caveats.when([cell], count)
            yield Finding("caveat", claim, ", ", "which ranks as a failure.", advice)


def _undefined(cells: list[Cell], deciding: Metric) -> Iterator[Finding]:
    """Says how many rounds are behind a figure in the table, where that is not all of them."""
    if any(cell.tally.finished < cell.tally.requests for cell in cells):
        return
    rounds, shown = cells[0].tally.requests, (figure.metric for figure in shown_figures(cells, deciding))
    for metric in dict.fromkeys(m for m in (*shown, deciding) if m and not (m.pooled or m.of_some_turns)):
        counts = {c.lane: len(c.values(metric)) + c.tally.failures + c.tally.backchannels for c in cells}
        least = 0 if metric is deciding and rounds > 1 and metric.unit != "usd" else 1
        if partial := {lane: f"{n} of {rounds}" for lane, n in counts.items() if least <= n < rounds}:
            claim = f"Only the rounds that have a figure for {metric.label} count towards it"
            yield Finding("caveat" if metric is deciding else "note", claim, ": ", (_for_each(partial), "."))


def _unequal_lengths(cells: list[Cell], metric: Metric) -> Iterator[Finding]:
    # The last answer is a small part of a task's time.
    lengths = [length for cell in cells if (length := cell.answer_length) and not cell.tally.tasks]
    if metric.favours_short_answers and lengths and max(lengths) > min(lengths) * _UNEQUAL_LENGTHS:
        advice = "To rank by speed alone, use --metric same_length_ms." if metric.since_t0 else ""
        claim = f"Answers differ {max(lengths) / min(lengths):.1f}× in characters"
        yield Finding("caveat", claim, ", ", "which favours the short one.", advice)


def _caches(run: RaceRun, cells: list[Cell]) -> Iterator[Finding]:
    shares = {cell.lane: cached_share(cell.traces) for cell in cells}
    priced = [cell.lane for cell in cells if cell.tally.cost_usd]
    if cached := {lane: percent(share) for lane, share in shares.items() if share}:
        yield Finding("caveat", "Input tokens that came from a cache", ": ", (_for_each(cached), "."))
    if run.header.workload.cache_mode == "none":
        given = (run.header.settings, *run.cases.settings)
        if priced and len(run.rounds) > 1 and any(len(s.system or "") > _CACHEABLE_CHARACTERS for s in given):
            grounds = "so the system prompt was paid for in full every time."
            advice = "To price it as production would, with the provider's cache, use --cache prefix."
            yield Finding("caveat", "Each request was made unique", ", ", grounds, advice)
    elif cached and (silent := [Name(lane) for lane in priced if shares[lane] is None]):
        claim = ("No cached count was reported by ", series(silent, most=8))
        yield Finding("caveat", claim, ", ", "so no discount is counted.")


def _unpriced(run: RaceRun, cells: list[Cell], decides: bool) -> Iterator[Finding]:
    answered = [cell for cell in cells if not cell.tally.all_failed]
    unpriced = [Name(cell.lane) for cell in answered if cell.tally.cost_usd is None]
    is_hosted = any(spec.url for spec in run.header.lanes)
    if unpriced and (decides or (is_hosted and len(answered) > 1 and any(c.tally.checked for c in cells))):
        claim = ("No price is known for ", series(unpriced) if len(unpriced) < len(answered) else "any lane")
        advice = "Give a lane its `price` to count it."
        yield Finding("caveat" if decides else "note", claim, ", ", "so that cost is left out.", advice)


def _failed_by_all(run: RaceRun) -> Iterator[Finding]:
    """Among cases that mostly pass, that points to the check and not to the lanes."""
    checked = [each for each in run.counted_rounds if each.traces[0].has_expectation]
    kept = {each.question.case for each in checked if any(t.mark != "wrong" for t in each.traces)}
    lost = dict.fromkeys(each.question.case for each in checked if each.question.case not in kept)
    if lost and len(run.names) > 1 and len(kept) >= _MOSTLY * len(lost):
        claim = f"Every lane got case{'s' * (len(lost) > 1)} ", series(list(map(Quoted, lost)), 4), " wrong"
        yield Finding("caveat", claim, advice="If the check is at fault, mend it and run streamrace grade.")


def _uneven_cases(run: RaceRun, cells: list[Cell]) -> Iterator[Finding]:
    openings = (each.question for each in run.counted_rounds if each.question.turn == 1)
    times = Counter(each.case for each in openings).values()
    is_mixed = any(0 < cell.tally.passed < cell.tally.checked for cell in cells)
    if is_mixed and len(set(times)) > 1 and not run.running:
        claim = f"Cases were asked from {min(times):,} to {max(times):,} times each"
        advice = "Without --rounds, all weigh the same."
        yield Finding("caveat", claim, ", ", "and the pass rate counts every request.", advice)


def _waits(cells: list[Cell], cause: str, wait_ms: Callable[[Trace], float | None]) -> Iterator[Finding]:
    totals = {cell.lane: sum(filter(None, map(wait_ms, cell.traces))) for cell in cells}
    if lost := {lane: duration(ms) for lane, ms in totals.items() if ms}:
        yield Finding("caveat", f"The times leave out what was lost to {cause}", ": ", (_for_each(lost), "."))


def _speed_is_estimated(cell: Cell) -> bool:
    written = (trace for trace in cell.traces if trace.answered and trace.chunks.utf8_bytes)
    return cell.is_estimated(_SPEED) and any(map(_SPEED.is_estimated, written))


def race_caveats(run: RaceRun, metric: Metric) -> Iterator[Finding]:
    rounds, cells = run.counted_rounds, run.cells_at()
    yield from (*_failures(run), *caveats.ending(run), *_cancelled(run))
    if not cells:
        return
    yield from judge_caveats(run)
    for cell in cells:
        yield from (*_cut_prompts(cell), *_no_answers(cell))
    yield from (*caveats.unlike_replies(run), *_undefined(cells, metric), *_unequal_lengths(cells, metric))
    by_devices = {tuple(trace.ready.device for trace in each.traces): each for each in rounds}
    yield from caveats.sharing(
        pair for each in by_devices.values() for pair in enumerate(run.shared_in(each))
    )
    yield from caveats.estimated([cell.lane for cell in cells if _speed_is_estimated(cell)])
    yield from (
        *_caches(run, cells),
        *_unpriced(run, cells, metric.unit == "usd"),
        *_uneven_cases(run, cells),
    )
    yield from _waits(cells, "retries", retry_wait_ms)
    yield from _waits(cells, "your per-minute limit", lambda trace: trace.throttled_s * 1000)
    yield from (*caveats.remarks_of_lanes(run), *_failed_by_all(run))
    yield from caveats.lag(round_.ended.late_ms for round_ in rounds if round_.ended)
