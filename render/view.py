"""`View`: everything needed to draw one frame, namely the race at one moment and the display options."""

from collections import Counter
from copy import copy
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal

from rich.segment import Segment

from ..common.text import lane_letter, one_line
from ..providers.resolve.display_names import screen_names
from ..providers.spec import LaneSpec
from ..race.metrics.definitions import METRICS
from ..race.metrics.trace import Trace
from ..race.plan.case import CaseTurn
from ..race.results.findings.finding import Words, written
from ..race.results.questions import question_in
from ..race.results.standings import Standing, rank
from ..race.results.verdict import Verdict
from ..race.runs.base import shown_name
from ..race.runs.question import Question
from ..race.runs.race_run import RaceRun, Round, cells_in
from .layout import Layout
from .lines import Styles, shorten_name
from .palette import DARK, Palette
from .results import Results, results_so_far, verdict_at

Tint = Literal["off", "chunk", "wait"]
Subject = Literal["round", "medians", "blind"]
"""What the lanes' places and figures are: those of one round, medians over several, or hidden for a vote."""

styles_of = cache(Styles)
_NOT_ASKED = Question("1", 1, CaseTurn())


@dataclass(frozen=True)
class Vote:
    """A blind vote. Each lane keeps its letter, colour and position until the next question."""

    order: list[int]
    """The lane at each screen position: the usual order would give the names away."""
    revealed: float = 0
    """How far the reveal has come, from 0 to 1."""
    tally: Counter[str] = field(default_factory=Counter)
    """The votes so far, by the lanes' names."""


@dataclass
class ViewOptions:
    """Display options. None of them affects a measurement."""

    palette: Palette = DARK
    round: int | None = None
    """The number of the round to draw. None draws the latest, and the medians once several have ended."""
    stage: bool = False
    """For an audience: the prompt is a headline, only the track gives places, and there is no small print."""
    words: bool = True
    """Whether to show what was asked and answered. If not, a pane holds only its figures."""
    selected: int | None = None
    """The screen position of the selected lane."""
    zoomed: bool = False
    time_axis: bool = False
    """Whether the timeline takes the place of the track."""
    tint: Tint = "off"
    fold_reasoning: bool = False
    first_chart: int = 0
    large_chart: bool = False
    """Whether the first chart takes the place of the panes."""
    sort: str | None = None
    vote: Vote | None = None
    closing: str = ""
    """How a vote that has just ended came out."""
    interactive: bool = True
    show_answer_start: bool = False
    """Whether a finished answer is shown from its start even while other lanes are running."""

    @property
    def blind(self) -> bool:
        """Names, times and places are hidden."""
        return self.vote is not None and self.vote.revealed < 1

    @property
    def shows_controls(self) -> bool:
        return self.interactive and not self.stage

    # In a vote the answers are what is judged, so they get the room of both of these.

    @property
    def charts(self) -> bool:
        """Whether the charts and the standings stand under the panes."""
        return not (self.stage or self.vote)

    @property
    def large_figures(self) -> bool:
        """A thick track, and block digits in the panes."""
        return self.stage and not self.vote


class LaneView:
    def __init__(self, view: "View", position: int, standing: Standing, trace: Trace, name: str) -> None:
        run, at = view.run, view.at
        self.position, self.index, self.name, self.trace = position, standing.lane, name, trace
        self.standing = standing
        """Its place and figures: in the round that is drawn, or over all rounds."""
        self.letter, self.colour = lane_letter(position), view.options.palette.lane(position)
        self.style, self.bold = view.styles(self.colour), view.styles(self.colour, bold=True)
        spoken_s = trace.spoke.seconds if trace.spoke and trace.spoke.paced else 0
        self.began = trace.began_at + spoken_s if trace.phases else 0
        """When the lane's own clock started, which is after any paced speech from the user has ended."""
        until = at if trace.finished_at is None else trace.finished_at
        self.elapsed = max(until - self.began, 0) if trace.phases else 0
        """Seconds on the lane's own clock, so that lanes that ran one after another line up."""
        self.waited_ms = None if trace.status or trace.sent_at is None else max(at - trace.sent_at, 0) * 1000
        """The time since its request was sent, while that is open."""
        self.label = "" if view.options.blind else one_line(trace.ready.label)
        self.device = None if view.options.vote else trace.ready.device
        """Where a local model runs. A vote does not say."""
        self.picked = view.round is not None and view.round.picked == self.index
        self.speaks = view.specs[self.index].speaks or trace.speaks
        # A live race's clock keeps running after the finish, for as long as a reply is playing.
        playing = run and trace.speech and at < trace.speech.ends_at and (run.running or at > run.last_at)
        self.playhead = at if playing else None
        """The timestamp that playback of the spoken reply has reached, while it is playing."""


class View:
    hint = ""
    animated = False
    """Frames are needed although no race is running: for a playhead, a reveal or the recording timer."""
    tick = 0
    """Counts the frames since anything changed but the time. Panels that change slowly skip some."""

    def __init__(
        self,
        run: RaceRun | None,
        at: float,
        options: ViewOptions,
        specs: tuple[LaneSpec, ...] = (),
        by: str = "total_ms",
    ) -> None:
        """`specs` and `by` are the lanes and the metric while there is no run."""
        self.run, self.at, self.options, self.styles = run, at, options, styles_of(options.palette)
        self.specs = specs = run.header.lanes if run else specs
        self.metric = metric = METRICS[options.sort or (run.header.metric if run else by)]
        self.round = round_ = _round_to_draw(run, options.round)
        self.prompt = question_in(run, round_) if run and options.words else ""
        starts_at = round_ and round_.released_at is None and not round_.ended and round_.starts_at
        self.countdown = starts_at - at if starts_at else None
        self.badges: list[str] = []
        self.layout: Layout = {}
        """Empty but in the copy that `laid_out` returns, from which the panels are drawn."""

        drawn = round_ or Round(1, len(specs), 0, _NOT_ASKED)
        in_round = Results(rank(cells_in([drawn]), metric, run.requirements if run else ()), metric)
        self.results = (run and round_ and results_so_far(run, metric, round_.length)) or in_round
        """Over the rounds that have ended if there are several, else in the current one."""
        self.subject = _subject(run, round_, options, self.results.rounds)
        ranked = (self.results if self.subject == "medians" else in_round).standings
        standings, names, vote = {each.lane: each for each in ranked}, lane_names(specs), options.vote
        self.names = tuple(_unveiled(names, vote, drawn.picked) if vote and options.blind else names)
        """In the run's order."""
        self.lanes = [
            LaneView(self, position, standings[index], drawn.traces[index], self.names[index])
            for position, index in enumerate(vote.order if vote else range(len(specs)))
        ]
        """In the order of the screen, which a vote shuffles."""
        self.by_index = sorted(self.lanes, key=lambda lane: lane.index)
        self.positions = [lane.position for lane in self.by_index]

    def laid_out(self, layout: Layout) -> "View":
        view = copy(self)
        view.layout = layout
        return view

    @property
    def shown_panes(self) -> list[int]:
        return sorted(slot.number for slot in self.layout if slot.kind == "pane")

    @cached_property
    def smallest_pane(self) -> tuple[int, int]:
        """Its width and height, so that all panes take the same form."""
        boxes = [box for slot, box in self.layout.items() if slot.kind == "pane"]
        return min((box.width for box in boxes), default=0), min((box.height for box in boxes), default=0)

    @cached_property
    def shared(self) -> list[str | None]:
        """The device or machine that each lane shares with another, in the run's order."""
        return self.run.shared_in(self.round) if self.run and self.round else [None] * len(self.lanes)

    @property
    def screen_height(self) -> int:
        return max(box.y + box.height for box in self.layout.values())

    @property
    def finished(self) -> bool:
        return self.run is not None and not self.run.running

    @property
    def settled(self) -> bool:
        """The round that is drawn is over, and no other is about to replace it."""
        return self.finished or bool(self.options.round and self.round and self.round.ended)

    @property
    def elapsed(self) -> float:
        return max((lane.elapsed for lane in self.lanes), default=0)

    @property
    def has_speech(self) -> bool:
        return any(lane.speaks for lane in self.lanes)

    @property
    def is_barge_in(self) -> bool:
        return any(lane.trace.spoke and lane.trace.spoke.into_s is not None for lane in self.lanes)

    @property
    def is_task(self) -> bool:
        return any(lane.trace.is_task for lane in self.lanes)

    @property
    def track(self) -> Literal["race", "medians", "votes", "timeline"]:
        if self.options.vote:
            return "votes"
        if self.options.time_axis:
            return "timeline"
        if self.subject == "medians":
            return "medians"
        # Speech, tasks and vectors have no length to race along.
        has_vectors = any(lane.trace.dimensions for lane in self.lanes)
        return "timeline" if self.has_speech or self.is_task or has_vectors else "race"

    @property
    def has_big_digits(self) -> bool:
        return self.options.large_figures and self.smallest_pane[1] >= 11

    @property
    def picked(self) -> LaneView | None:
        return next((lane for lane in self.lanes if lane.picked), None)

    def page(self, room: int) -> list[LaneView]:
        """The lanes that share a page of this many with the selected one."""
        first = (self.options.selected or 0) // room * room
        return self.lanes[first : first + room]

    def name_of(self, lane: LaneView, width: int) -> str:
        return shorten_name(lane.name, width, self.names)

    def title_of(self, lane: LaneView, width: int) -> Segment:
        """Its letter, and its name in this width."""
        return Segment(f"{lane.letter} {self.name_of(lane, width)}", lane.bold)

    @property
    def planned_rounds(self) -> int:
        """Warm-ups apart."""
        return self.run.planned_rounds - self.run.header.workload.warmup if self.run else 1

    @property
    def has_rounds_to_step_through(self) -> bool:
        """The rounds of a vote were each raced in another order."""
        return self.planned_rounds > 1 and not self.options.vote

    def verdict(self) -> Verdict:
        """Of a finished run, by the selected metric."""
        assert self.run
        return verdict_at(self.run, self.metric, self.run.last_at)

    def text(self, words: Words) -> str:
        return one_line(written(words, [self.name_of(lane, 40) for lane in self.by_index]), 1000)


def lane_names(specs: tuple[LaneSpec, ...]) -> list[str]:
    return [one_line(name) for name in screen_names(specs, list(map(shown_name, specs)))]


def _round_to_draw(run: RaceRun | None, number: int | None) -> Round | None:
    if run and number and run.timed_rounds:
        return run.timed_rounds[min(number, len(run.timed_rounds)) - 1]
    return run.rounds[-1] if run and run.rounds else None


def _subject(run: RaceRun | None, round_: Round | None, options: ViewOptions, rounds: int) -> Subject:
    if options.vote:
        return "blind" if options.blind else "round"
    # In one conversation, it is the latest turn that the panes are about.
    talking = round_ and round_.previous and round_.conversation == 1
    return "medians" if run and rounds > 1 and not (run.running or options.round or talking) else "round"


def _unveiled(names: list[str], vote: Vote, picked: int | None) -> list[str]:
    """Names appear letter by letter, one lane after another, and the room's pick last."""
    turns, veiled = sorted(vote.order, key=lambda index: index == picked), []
    for index, name in enumerate(names):
        share = min(max(vote.revealed * len(names) - turns.index(index), 0), 1)
        shown = round(len(name) * min(share * 1.6, 1))
        veiled.append(name[:shown].ljust(len(name), "░") if share else "░" * 8)
    return veiled
