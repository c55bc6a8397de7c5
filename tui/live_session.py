"""The state behind the live dashboard: the setup, the engine, and the run being shown."""

import asyncio
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Self

import msgspec

from ..common.errors import InputError
from ..providers.request import Attachment
from ..race.client import Engine, LiveRace
from ..race.config.cases.given import GivenCases
from ..race.config.defaults import SIMULATED_LINE_UP, default_metric, how_to_go_real
from ..race.config.notices import notices
from ..race.config.race_file import remember_line_up
from ..race.config.setup import Setup
from ..race.plan.cost_estimate import ASK_FROM_USD, estimate
from ..race.plan.plan import Plan
from ..race.records import Picked
from ..race.runs.playback import Playback
from ..race.runs.race_run import RaceRun
from ..render.view import View, ViewOptions
from .saved_runs import cases_of, setup_of

COUNTDOWN_S = 3
_Asking = tuple[GivenCases, Attachment | None]
"""What a race asks, and the recording that goes with it."""


class CostlyRace(Exception):
    """The race starts only once the user has agreed to the cost that this states."""


def _same_race(first: Plan, second: Plan) -> bool:
    return first == msgspec.structs.replace(
        second,
        seed=first.seed,
        rounds=first.rounds,
        first_round=first.first_round,
        countdown_s=first.countdown_s,
    )


def _speech_ends_at(run: LiveRace) -> float:
    last = run.rounds[-1] if run.rounds else None
    if not last or not last.ended or last.ended.cancelled:
        return 0
    return max(trace.speech.ends_at for trace in last.traces)


class LiveSession:
    def __init__(self, setup: Setup, destination: Path | bool = True) -> None:
        self.options = ViewOptions()
        self.setup = setup
        self.run: LiveRace | None = None
        self.on_update: Callable[[], None] = lambda: None
        """Called from another thread when `advance` has new records to apply."""
        self._specs = setup.specs()
        self._destination = destination
        self.agreed_to: Setup | None = None
        """The setup whose cost the user has agreed to, so that it may start without the question."""
        self.last_vote = ""
        """How the latest blind vote stands, in a sentence."""
        self._has_saved = False
        self._taken_up: Playback | None = None
        """A run from the history, which is shown until a race begins."""
        self._notices: list[str] = []
        self.again: _Asking | None = None
        """What the last race asked."""
        self._opening: _Asking | None = None
        """What opened its conversation. Other lanes have said nothing to follow up, so they start there."""
        self._raced_setup: Setup | None = None
        """The setup with which the current run began."""
        self._first_speech: Attachment | None = None
        """The recording that started the current conversation."""
        self._engine = Engine(lambda: self.on_update())

    def __enter__(self) -> Self:
        self._engine.warm_up()
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.close()

    @property
    def moving(self) -> bool:
        """Whether a race is running, so that new frames are needed."""
        return self.run is not None and self.run.running

    @property
    def has_raced_setup(self) -> bool:
        return self.run is not None and self.setup == self._raced_setup

    @property
    def _shown(self) -> RaceRun | None:
        saved = self._taken_up and self._taken_up.final
        return self.run or (saved if isinstance(saved, RaceRun) else None)

    @property
    def accepts_speech(self) -> bool:
        return any(spec.is_voice for spec in self._specs)

    def advance(self) -> None:
        self._engine.poll()

    def view(self) -> View:
        run, shown = self.run, self._shown
        playing = run is not None and not run.running and run.clock() < _speech_ends_at(run)
        at = run.clock() if run and (run.running or playing) else shown.last_at if shown else 0
        metric = self.setup.metric or default_metric(self._specs, self.setup.workload, watched=True)
        view = View(shown, at, self.options, self._specs, metric)
        view.animated = playing
        advice = [how_to_go_real()] if self.setup.lanes == SIMULATED_LINE_UP else []
        view.hint = " ".join([*self._notices, *advice])
        return view

    def playback(self) -> Playback:
        if self._taken_up and not self.run:
            return self._taken_up
        if self.run is None or self.run.running:
            raise InputError("Export waits for a finished race.")
        return Playback(self.run.header, list(self.run.records), self.run.path)

    def apply_setup(self, setup: Setup) -> None:
        """Switches to a new setup. If its lanes differ, the current race is cancelled and cleared."""
        specs = setup.specs()
        if setup.lanes != self.setup.lanes:
            self._clear()
        self.setup, self._specs = setup, specs

    def take_up(self, playback: Playback) -> None:
        """Switches to a saved run and its setup, so that it can be raced again or followed up."""
        self.apply_setup(setup_of(playback.final, self.setup))
        self._clear()
        self._taken_up, self.again = playback, (cases_of(playback.header), None)
        self._opening = None if playback.header.earlier else self.again

    def _clear(self) -> None:
        self.cancel()
        self.run = self._taken_up = self._first_speech = None
        self._notices, self.again = [], self._opening

    async def race(
        self, asked: GivenCases, follow_up: bool = False, speech: Attachment | None = None
    ) -> None:
        followed = self._shown if follow_up and self._shown and self._shown.rounds else None
        speech = speech or (self._first_speech if followed else None)
        plan = await asyncio.to_thread(self._plan, asked, speech, followed)
        self.again = asked, speech
        if not followed:
            self._opening = self.again
            recordings = (file for file in plan.attachments if file.kind == "audio")
            self._first_speech = next(recordings, None) if self.accepts_speech else None
        if self.run and followed is self.run and self._can_extend(self.run) and self.has_raced_setup:
            self._engine.add_rounds(self.run, plan)
        else:
            self._start(plan, asked)

    async def race_again(self) -> None:
        """Adds rounds to the current run if it is complete and nothing has changed; else starts a new run."""
        run, shown, again = self.run, self._shown, self.again
        if again is None:
            raise InputError("There is no race to run again yet.")
        earlier = run.plan.earlier if run else shown.header.earlier if shown else ()
        plan = await asyncio.to_thread(self._plan, *again, run if earlier else None)
        plan = msgspec.structs.replace(plan, earlier=earlier, follows=run.plan.follows if run else None)
        if run and _same_race(run.plan, plan) and self._can_extend(run):
            self._engine.add_rounds(run, plan)
        else:
            self._start(plan, again[0])

    @staticmethod
    def _can_extend(run: LiveRace) -> bool:
        return bool(run.timed_rounds) and not (run.unfinished or run.running)

    def cancel(self, lane: int | None = None) -> None:
        self._engine.cancel(lane)

    def pick(self, lane: int) -> None:
        assert self.run
        self.run.annotate(Picked(), lane)

    def _plan(self, asked: GivenCases, speech: Attachment | None, follows: RaceRun | None) -> Plan:
        """It reads files and prices, so it is called in a thread."""
        if follows:
            plan = self.setup.follow_up(follows, asked, speech)
        else:
            plan = self.setup.replace(cases=asked).plan(speech=speech, watched=True)
        cost = estimate(plan, plan.last_round)
        if cost and cost.usd >= ASK_FROM_USD and not plan.workload.budget and self.agreed_to != self.setup:
            raise CostlyRace(cost.sentence)
        return msgspec.structs.replace(plan, countdown_s=COUNTDOWN_S if self.options.stage else 0)

    def _start(self, plan: Plan, asked: GivenCases) -> None:
        self.run = self._engine.start(msgspec.structs.replace(plan, follows=None), self._next_destination())
        self._raced_setup, self._notices = self.setup, notices(self.setup.replace(cases=asked), plan)
        if self._destination:
            remember_line_up(self.setup)

    def _next_destination(self) -> Path | bool:
        """Where to save the next run. `--save` names the first; later ones get a free numbered name."""
        first, path = not self._has_saved, self._destination
        self._has_saved = True
        if first or isinstance(path, bool):
            return path
        return next(free for n in count(2) if not (free := path.with_stem(f"{path.stem}-{n}")).exists())
