"""`Summary`: what every screen, page and printout shows of a race, a load test or a comparison."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate

from ...common.text import counted, one_line
from ..metrics.metric import Metric
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun
from .findings.bars import bars_in
from .findings.finding import VERDICT_KINDS, Finding, Kind, Words, pieces, written
from .method import Method, method_of
from .plot import Plot
from .plots import length_plots, load_plots, trade_offs, wait_by_turn
from .questions import only_question, workload_of
from .rulings import Ruling
from .scoreboard import scoreboard_of
from .table import Table
from .tables import race_tables, steps_table
from .verdict import verdict_of


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Its text is plain, and may hold a user's or a server's words: each format escapes it for itself."""

    subject: str
    """What was asked, or of how many lanes, as a title."""
    description: str
    """Such as "race of 3 lanes on 15 cases". It holds none of the user's words."""
    question: str = ""
    """In full, if there was only one."""
    name: str | None = None
    extent: str
    """Such as "12 rounds"."""
    created: datetime
    names: list[str]
    labels: list[str]
    """How each lane ran, such as "cpu int8"."""
    simulated: bool
    unfinished: bool = False
    winner: int | None = None
    passed: bool
    """Whether the exit status is 0."""
    wrong_answers: int = 0
    varies: bool = False
    """It is a sweep or a load test, so the scoreboard's note must say where its figures were taken."""
    findings: list[Finding]
    """The headline comes first."""
    rulings: list[Ruling] = field(default_factory=list)
    scoreboard: Table
    tables: list[Table]
    plots_title: str
    curves: list[Plot] = field(default_factory=list)
    """The plots against the prompt's length."""
    plots: list[Plot]
    """Any others."""
    headline_plot: Plot | None = None
    """What the verdict is about, where that is a curve and not the scoreboard."""
    method: Method

    @property
    def date(self) -> str:
        return f"{self.created.day} {self.created:%B %Y}"

    @property
    def verdict(self) -> list[Finding]:
        return [each for each in self.findings if each.kind in VERDICT_KINDS]

    def of_kind(self, *kinds: Kind) -> list[Finding]:
        """The findings of these kinds, apart from the headline."""
        return [each for each in self.findings[1:] if each.kind in kinds]

    def text(self, words: Words, quote: Callable[[str], str] = str) -> str:
        return written(words, self.names, quote)

    def fitting(self, remarks: Words, room: float, width_of: Callable[[str], float]) -> str:
        """The first of the remarks, as many as fit. Half of one would say nothing."""
        starts = (one_line(each).rstrip(", ") for each in accumulate(map(self.text, pieces(remarks))))
        return max((each for each in starts if width_of(each) <= room), key=len, default="")


def summarize(run: RaceRun | LoadRun, metric: Metric | None = None) -> Summary:
    """The results of a run, finished or not. In a race, `metric` replaces the run's own."""
    metric, verdict = metric or run.metric, verdict_of(run, metric)
    lanes, workload, question = counted(len(run.names), "lane"), workload_of(run), only_question(run)
    curves = length_plots(run, metric)
    if isinstance(run, LoadRun):
        kind, extent = "load test", counted(sum(cell.tally.finished for cell in run.cells), "request")
        subject = f"{lanes} under load" + (f": {workload or question}" if workload or question else "")
        tables = [steps_table(run)]
        plots = [plot for length in run.lengths for plot in load_plots(run, length)]
        plots_title = "As the input and the load grow" if curves else "As the load grows"
    else:
        kind, extent = "race", counted(len(run.counted_rounds), "round")
        subject = f"{lanes} on {workload}" if workload else question or f"A race of {lanes}"
        tables = race_tables(run, verdict.decisions)
        plots = [] if run.stepped_by else trade_offs(run.cells, metric, run.requirements)
        plots_title = "As the input grows" if curves else "What you trade" if plots else "Turn by turn"
        by_turn = wait_by_turn(run)
        if any(len(each.points) > 1 for each in by_turn.series):
            plots.append(by_turn)
    is_undecided = any(s.doubt == "unproven" for each in verdict.decisions for s in each.standings)
    return Summary(
        subject=one_line(subject),
        description=f"{kind} of {lanes}" + (workload and f" on {workload}"),
        question=question,
        name=run.name,
        extent=extent,
        created=run.header.created_at,
        names=list(map(one_line, run.screen_names)),
        labels=[one_line(run.label(lane)) for lane in range(len(run.names))],
        simulated=any(lane.simulated for lane in run.header.lanes),
        unfinished=run.unfinished,
        winner=None if is_undecided else verdict.winner,
        passed=verdict.passed,
        wrong_answers=sum(cell.tally.flaws["wrong"] for cell in run.cells),
        varies=run.stepped_by is not None,
        findings=verdict.findings,
        rulings=verdict.rulings,
        scoreboard=scoreboard_of(run, verdict.decisions),
        tables=tables,
        plots_title=plots_title,
        curves=curves,
        plots=plots,
        headline_plot=curves[0] if curves and not verdict.decisions[0].capacities else None,
        method=method_of(run.header, bars_in(verdict.decisions, run.requirements)),
    )
