"""`View`: everything needed to draw one frame, namely the race at one moment and the display options."""

from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from ..common.text import one_line
from ..providers.request import Turn
from ..providers.spec import LaneSpec
from ..race.metrics.definitions import METRICS
from ..race.metrics.metric import Metric
from ..race.metrics.trace import Trace
from ..race.plan.case import Messages
from ..race.results.questions import question_in, text_of
from ..race.results.standings import Standing, counted_rounds, rank, standings_of
from ..race.results.summary import Summary, summarize
from ..race.runs.base import shown_name
from ..race.runs.race_run import RaceRun, Round
from .lines import Styles, shorten
from .palette import DARK, Palette, lane_letter

Tint = Literal["off", "chunk", "wait"]

styles_of = cache(Styles)


@dataclass
class ViewOptions:
    """Display options. None of them affects a measurement."""

    palette: Palette = DARK
    present: bool = False
    selected: int | None = None
    """The screen position of the selected lane."""
    zoomed: bool = False
    tint: Tint = "off"
    fold_reasoning: bool = False
    first_chart: int = 0
    sort: str | None = None
    blind_order: list[int] | None = None
    """The lane at each screen position while names are hidden: the usual order would reveal them."""
    numbers_only: bool = False
    interactive: bool = True
    show_answer_start: bool = False
    """Whether a finished answer is scrolled to its start instead of its end."""

    @property
    def shows_controls(self) -> bool:
        return self.interactive and not self.present


@dataclass
class LaneView:
    index: int
    """The index in the run's lanes, which may differ from the screen position."""
    letter: str
    colour: str
    name: str
    label: str
    trace: Trace
    began: float
    """When the lane's own clock started, which is after any paced speech from the user has ended."""
    elapsed: float
    """Seconds on the lane's own clock, so that lanes that ran one after another line up."""
    place: int | None = None
    """The place in this round."""
    overall: Standing | None = None
    """The standing over all rounds, once a run of several rounds has ended."""
    shared: bool = False
    picked: bool = False
    history: tuple[Turn, ...] = ()
    speaks: bool = False
    playhead: float | None = None
    """The timestamp that playback of the spoken reply has reached, while it is playing."""


@dataclass
class View:
    options: ViewOptions
    styles: Styles
    run: RaceRun | None
    round: Round | None
    at: float
    lanes: list[LaneView]
    metric: Metric
    prompt: str
    simulated: bool
    countdown: float | None = None
    badges: list[str] = field(default_factory=list)
    hint: str = ""
    smallest_pane: tuple[int, int] = (0, 0)
    """Set by `RaceFrame`, so that big digits are the same size in every pane."""
    animated: bool = False
    """Frames are needed although no race is running: for a playhead, or the recording timer."""

    @property
    def blind(self) -> bool:
        return self.options.blind_order is not None

    @property
    def finished(self) -> bool:
        return self.run is not None and not self.run.running

    @property
    def elapsed(self) -> float:
        return max((lane.elapsed for lane in self.lanes), default=0)

    @property
    def require(self) -> tuple[str, ...]:
        return self.run.header.workload.require if self.run else ()

    @property
    def has_speech(self) -> bool:
        return any(lane.speaks for lane in self.lanes)

    def summary(self) -> Summary:
        """The results by the selected metric, using the lane names shown on screen."""
        assert self.run
        return summarize(self.run, self.metric, [shorten(lane.name, 40) for lane in self.by_index])

    @property
    def by_index(self) -> list[LaneView]:
        return sorted(self.lanes, key=lambda lane: lane.index)


_NOT_BEGUN = Trace()


def _as_turns(messages: Messages) -> tuple[Turn, ...]:
    turns: list[Turn] = []
    for message in messages:
        if message.role == "user":
            turns.append(Turn(message.text, ""))
        elif message.role == "assistant" and turns:
            turns[-1] = Turn(turns[-1].user, f"{turns[-1].assistant}\n{text_of(message)}".lstrip())
    return tuple(turns)


def view_of(run: RaceRun | None, specs: tuple[LaneSpec, ...], at: float, options: ViewOptions) -> View:
    """Builds the view of `run` at time `at`. `specs` are the lanes to show while there is no run."""
    specs = run.header.lanes if run else specs
    round_ = run.rounds[-1] if run and run.rounds else None
    metric = METRICS[options.sort or (run.header.metric if run else "total_ms")]
    places = {standing.lane: standing.place for standing in rank([round_], metric)} if round_ else {}
    counted = counted_rounds(run) if run and not run.running else []
    overall = {each.lane: each for each in standings_of(run, metric)} if run and len(counted) > 1 else {}
    lanes: list[LaneView] = []
    for position, index in enumerate(options.blind_order or range(len(specs))):
        trace = round_.traces[index] if round_ else _NOT_BEGUN
        until = at if trace.finished_at is None else trace.finished_at
        spoken_s = trace.spoke.seconds if trace.spoke and trace.spoke.paced else 0
        began = trace.began_at + spoken_s if trace.phases else 0
        lane = LaneView(
            index=index,
            letter=lane_letter(position),
            colour=options.palette.lane(position),
            name=f"Lane {lane_letter(position)}",
            label="",
            trace=trace,
            began=began,
            elapsed=max(until - began, 0) if trace.phases else 0,
            place=places.get(index),
            overall=overall.get(index),
            history=_as_turns(run.history(round_, index)) if run and round_ else (),
            speaks=specs[index].speaks or trace.speaks,
        )
        # A live race's clock keeps running after the finish, for as long as a reply is playing.
        if run and trace.speech and at < trace.speech.ends_at and (run.running or at > run.last_at):
            lane.playhead = at
        if options.blind_order is None:
            lane.name = one_line(shown_name(specs[index]))
            if run and round_:
                lane.label, lane.shared = one_line(run.label(index)), run.shares_device(round_, index)
                lane.picked = round_.picked == index
        lanes.append(lane)
    counting_down = round_ and round_.released_at is None and not round_.ended
    return View(
        options=options,
        styles=styles_of(options.palette),
        run=run,
        round=round_,
        at=at,
        lanes=lanes,
        metric=metric,
        prompt=question_in(run, round_) if run and not options.numbers_only else "",
        simulated=any(spec.simulated for spec in specs),
        countdown=round_.starts_at - at if round_ and counting_down and round_.starts_at else None,
    )
