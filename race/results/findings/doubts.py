"""What could make someone who acts on a headline choose badly. It is said in the headline itself."""

from collections.abc import Iterator, Sequence

from ....common.text import counted, duration, listed
from ...figures.cell import Cell
from ...figures.definitions import PASS_RATE
from ...metrics.statistics import Share
from ...runs.load_run import LoadRun
from ...runs.race_run import RaceRun
from ..decision import Decision, by_step
from ..method import has_speech
from ..replacing import has_incumbent
from ..rulings import Ruling
from .finding import Name, Words
from .judge import gave_verdicts, judge_name
from .tasks import risky_calls

# A player's usual buffer hides less than this in one reply.
_NOTICEABLE_STALLS_S = 0.05
_MOST_LANES = 2
_FEW_CASES = 10


def _checks(run: RaceRun | LoadRun, cells: Sequence[Cell]) -> Iterator[Words]:
    """The cells are one lane's."""
    expected = Share.pooled(Share(cell.tally.expected, cell.tally.finished) for cell in cells)
    checked, names_only = (sum(getattr(c.tally, name) for c in cells) for name in ("checked", "names_only"))
    if not expected.count:
        if run.header.judge:
            yield "No answer was marked by the judge, so a lane that is wrong can win."
        elif len(run.names) > 1 and run.cases.has_references:
            yield "No answer was checked, so a lane that is wrong can win: add --judge LANE."
    elif unmarked := sum(cell.no_verdicts for cell in cells):
        lane, share = Name(cells[0].lane), Share(unmarked, expected.of)
        yield f"The judge gave no verdict on {share} answers of ", lane, ", which may be the wrong ones."
    elif expected.count < expected.of:
        how = ", and only for the names of the tools called" if names_only == expected.count else ""
        form = f", and {checked - expected.count:,} more only for form" if checked > expected.count else ""
        is_alike = len({(c.tally.expected, c.tally.finished) for c in run.cells if c.at == cells[0].at}) == 1
        whose = "" if is_alike else (" of ", Name(cells[0].lane))
        yield f"Only {expected} answers", whose, f" were checked{how}{form}."
    elif names_only == expected.count:
        yield "Only the names of the tools called were checked."
    unread = Share.pooled(Share(cell.tally.calls_only, cell.tally.tasks) for cell in cells)
    if unread.count and names_only < expected.count:
        only = "Only" if unread.count == unread.of else f"In {unread} tasks only"
        can_judge = isinstance(run, RaceRun) and run.cases.has_references and not run.header.judge
        yield f"{only} the calls were checked, not the final answers{': add --judge LANE' * can_judge}."


def _stalls(cell: Cell) -> Iterator[Words]:
    if broken := [trace.speech for trace in cell.traces if trace.speech.stalled_s >= _NOTICEABLE_STALLS_S]:
        worst = max(broken, key=lambda speech: speech.stalled_s)
        how = f"{counted(len(worst.stalls), 'time')}, for {duration(worst.stalled_s * 1000)} in all"
        if len(cell.traces) > 1:
            how = f"in {len(broken):,} of {len(cell.traces):,} replies, at worst {how}"
        yield "The speech of ", Name(cell.lane), f" stalled {how}."


def _manners(cell: Cell) -> Iterator[Words]:
    """How a voice lane fails a caller, which a pass rate over all turns would hide."""
    traces = cell.traces if cell.tally.speaks else []
    replies = [trace for trace in traces if not trace.is_backchannel]
    cut_in = [(t.is_backchannel, t.yielding.yielded) for t in traces if t.yielding and t.yielding.fair]
    faults = {
        "made no sound in {} replies": [trace.flaw == "silent" for trace in replies],
        "talked on in {} interruptions": [not yielded for is_nod, yielded in cut_in if not is_nod],
        "stopped for {} turns that needed no reply": [yielded for is_nod, yielded in cut_in if is_nod],
        "took a pause for the end of the question in {} turns": ["false_starts" in t.facts for t in replies],
    }
    if found := [words.format(Share(sum(each), len(each))) for words, each in faults.items() if any(each)]:
        yield Name(cell.lane), f" {listed(found, 4)}."


def _retries(run: RaceRun | LoadRun, cells: Sequence[Cell]) -> Iterator[Words]:
    lane, retried = cells[0].lane, Share.pooled(Share(c.tally.retried, c.tally.finished) for c in cells)
    if retried.count and not (isinstance(run, LoadRun) and (run.limits or run.from_due(lane))):
        when = f" in {retried} requests" if retried.of > 1 else ""
        yield Name(lane), f" had to be asked again{when}, which its times leave out."


def _lighter_loads(run: LoadRun, heaviest: Decision) -> Iterator[Words]:
    """The reader's own load may be lighter than the step that decided."""
    led: dict[int, list[str]] = {}
    for step in by_step(run, heaviest.at.length):
        if step.outcome == "pick" and step.winner is not None and step.winner != heaviest.winner:
            led.setdefault(step.winner, []).append(step.level[0].label)
    for lane, labels in list(led.items())[:_MOST_LANES]:
        where = f"{counted(len(labels), 'lighter step')}, up to {labels[0]}" if labels[1:] else labels[0]
        yield Name(lane), f" leads at {where}."


def _put_forward(decision: Decision) -> list[Cell]:
    cells = [each.cell for each in decision.standings]
    challengers = [cell for cell in cells if not cell.is_incumbent and cell.tally.expected]
    return challengers[:1] if has_incumbent(cells) else decision.level


def doubts(
    run: RaceRun | LoadRun, decisions: Sequence[Decision], rulings: Sequence[Ruling]
) -> Iterator[Words]:
    """Whole sentences, about the lanes that the headline puts forward."""
    if run.stopped_short and isinstance(run, LoadRun):
        yield "The test stopped short."
    elif run.stopped_short and isinstance(run, RaceRun) and run.timed_rounds:
        done, planned = len(run.counted_rounds), run.planned_rounds - run.header.workload.warmup
        yield from [f"The race stopped after {done:,} of {planned:,} rounds."] if done < planned else ()
    if (judge := run.header.judge) and isinstance(run, RaceRun) and gave_verdicts(run):
        yield "Judged by ", judge_name(judge), "."
    by_lane: dict[int, list[Cell]] = {}
    for cell in (cell for each in decisions for cell in _put_forward(each)):
        by_lane.setdefault(cell.lane, []).append(cell)
    if not by_lane:
        return
    yield from _checks(run, next(iter(by_lane.values())))
    rates = [rate for each in decisions for s in each.standings if (rate := PASS_RATE.of(s.cell)) is not None]
    if rates and max(rates) < 0.5 and len(run.names) > 1 and run.header.against is None:
        yield "No lane passed even half of its checks, so none may be good enough."
    if has_speech(run.header) and not run.header.conditions.paced and len(run.names) > 1:
        yield "The time to detect the end of speech is left out, and can reverse the order: add --paced."
    first = decisions[0]
    if isinstance(run, LoadRun) and not (run.limits or run.header.workload.lengths):
        yield from _lighter_loads(run, first)
    if first.outcome == "pick" and first.lead and 1 < len(first.level[0].tally.checked_by_case) < _FEW_CASES:
        yield "So few cases say little about which lane is right more often."
    for lane, cells in list(by_lane.items())[:_MOST_LANES]:
        yield from (*_stalls(cells[-1]), *_manners(cells[-1]), *_retries(run, cells))
        yield from risky_calls(run, lane) if isinstance(run, RaceRun) else ()
        steps = {cell.label for cell in cells}
        unsure = (e for e in rulings if (e.lane, e.status) == (lane, "undecided") and e.step in steps)
        if (ruling := next(unsure, None)) and len(by_lane) == 1 and not run.stopped_short:
            yield "It is not yet sure that ", Name(lane), f" meets a limit ({ruling.requirement.in_words})."
