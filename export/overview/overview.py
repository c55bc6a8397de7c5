"""`Overview`: what a reader needs in order to decide, ready for the page or the card to lay out."""

from dataclasses import dataclass
from datetime import datetime

from ...common.text import counted, one_line
from ...race.results.standings import counted_rounds, standings_of
from ...race.results.summary import Summary, summarize
from ...race.runs.load_run import LoadRun
from ...race.runs.race_run import RaceRun
from .charts import Plot
from .curves import length_scoreboard, load_scoreboard
from .phrases import Phrase, headline_and_rest, marked, phrase
from .plots import length_plots, load_plots, trade_offs
from .scoreboard import Scoreboard, race_scoreboard


@dataclass(frozen=True, kw_only=True)
class Overview:
    subject: str
    """The question or the workload."""
    extent: str
    """Such as "12 rounds"."""
    created: datetime
    names: list[str]
    labels: list[str]
    """How each lane ran, such as "cpu int8"."""
    simulated: bool
    unfinished: bool
    winner: int | None
    headline: Phrase
    grounds: Phrase
    """The rest of the verdict's first sentence."""
    more: list[Phrase]
    doubts: list[Phrase]
    """Those of `more` that weaken the verdict."""
    caveats: list[Phrase]
    scoreboard: Scoreboard
    plots: list[Plot]
    by_length: bool = False
    """The verdict is about the first plot, which is against the prompt's length."""

    @property
    def date(self) -> str:
        return f"{self.created.day} {self.created:%B %Y}"


def summary_of(run: RaceRun | LoadRun) -> Summary:
    """The summary that `overview_of` takes, with the lanes' names marked in its sentences."""
    return summarize(run.with_screen_names(), quote=marked)


def overview_of(summary: Summary) -> Overview:
    run, require = summary.run, summary.run.header.workload.require
    lanes = counted(len(run.names), "lane")
    plots = length_plots(summary.lengths, summary.metric)
    by_length = bool(plots) and not (isinstance(run, LoadRun) and run.limits)
    if isinstance(run, LoadRun):
        requests = sum(stats.finished for step in run.steps for stats in step.lane_stats)
        subject = f"{lanes} under load" + (f": {summary.title}" if summary.title else "")
        extent, scoreboard = counted(requests, "request"), load_scoreboard(run, summary)
        plots += [plot for length in run.lengths for plot in load_plots(run, length)]
    else:
        assert isinstance(run, RaceRun)
        standings = standings_of(run, summary.metric)
        subject, extent = summary.title or f"A race of {lanes}", counted(len(counted_rounds(run)), "round")
        if len({round_.question.case for round_ in run.timed_rounds}) > 1:
            subject = f"{lanes} on {subject}"
        if summary.lengths:
            scoreboard = length_scoreboard(summary)
        else:
            scoreboard = race_scoreboard(standings, summary.metric, require, summary.tables[0].note)
            plots = trade_offs(standings, summary.metric, require)
    headline, grounds = headline_and_rest(summary.verdict[0])
    return Overview(
        subject=one_line(subject, 160),
        extent=extent,
        created=run.header.created_at,
        names=[one_line(name) for name in run.names],
        labels=[one_line(run.label(lane)) for lane in range(len(run.names))],
        simulated=any(lane.simulated for lane in run.header.lanes),
        unfinished=run.unfinished,
        winner=summary.winner,
        headline=phrase(headline, run.names),
        grounds=phrase(grounds, run.names),
        more=[phrase(sentence, run.names) for sentence in summary.verdict[1:]],
        doubts=[phrase(sentence, run.names) for sentence in summary.doubts],
        caveats=[phrase(sentence, run.names) for sentence in summary.caveats],
        scoreboard=scoreboard,
        plots=plots,
        by_length=by_length,
    )
