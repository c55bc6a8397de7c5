"""`Verdict`: a run's decisions, the same in words, and whether it passed."""

from collections.abc import Iterator
from typing import NamedTuple

from ..metrics.metric import Metric
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun
from .decision import Decision, Outcome, decide, outcome_of, winner_of
from .findings.doubts import doubts
from .findings.finding import Finding
from .findings.lengths import lead_by_length, slowing
from .findings.load import load_findings
from .findings.load_caveats import load_caveats
from .findings.race import Choice
from .findings.race_caveats import race_caveats
from .findings.replacing import replacing_findings
from .rulings import Ruling, rulings_of


class Verdict(NamedTuple):
    decisions: list[Decision]
    outcome: Outcome
    winner: int | None
    findings: list[Finding]
    """The headline comes first."""
    rulings: list[Ruling]
    passed: bool
    """Whether the exit status is 0. An undecided requirement has not been met."""


def _race_in_words(run: RaceRun, decisions: list[Decision], outcome: Outcome) -> Iterator[Finding]:
    lanes = range(len(run.names))
    if not run.timed_rounds:
        yield Finding("verdict", "No winner", ": ", "the race ended while warming up.")
    elif incumbent := next((each.cell for each in decisions[0].standings if each.cell.is_incumbent), None):
        yield from replacing_findings(run, decisions[0], incumbent)
    elif not decisions[0].at.length:
        yield from Choice(decisions[0], run.requirements).findings()
    elif len(lanes) == 1:
        yield slowing(0, run.by_length(0), "verdict")
    else:
        yield lead_by_length(decisions, outcome, decisions[0].metric.label)
        yield from (slowing(lane, run.by_length(lane)) for lane in lanes)


def verdict_of(run: RaceRun | LoadRun, metric: Metric | None = None) -> Verdict:
    """Of a run, finished or not. In a race, `metric` replaces the run's own."""
    decisions, rulings = decide(run, metric), rulings_of(run, run.cells)
    outcome = outcome_of(run, decisions)
    if isinstance(run, LoadRun):
        headline, *rest = *load_findings(run, decisions, outcome), *load_caveats(run)
    else:
        headline, *rest = _race_in_words(run, decisions, outcome)
        rest += race_caveats(run, metric or run.metric)
    findings = [headline.adding(list(doubts(run, decisions, rulings))), *rest]
    passed = run.completed and all(each.status == "pass" for each in rulings)
    return Verdict(decisions, outcome, winner_of(outcome, decisions), findings, rulings, passed)
