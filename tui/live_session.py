"""The state behind the live dashboard: the setup, the engine, and the run being shown."""

import random
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Self

import msgspec

from ..common.errors import InputError
from ..providers.request import Attachment
from ..race.client import Engine, LiveRace
from ..race.config.defaults import SIMULATED_LINE_UP, how_to_go_real
from ..race.config.race_file import remember_line_up
from ..race.config.setup import Setup
from ..race.metrics.definitions import METRICS
from ..race.plan.cost_estimate import ASK_FROM_USD, estimate
from ..race.plan.plan import Plan
from ..race.records import Picked
from ..race.runs.playback import Playback
from ..render.view import View, ViewOptions, view_of

COUNTDOWN_S = 3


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
        """The setup whose cost warning the user has already seen, so that it may start without another."""
        self._has_saved = False
        self._asked = ""
        self._raced_setup: Setup | None = None
        """The setup with which the current run began."""
        self._speech: Attachment | None = None
        """The recording sent with the current race."""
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
    def accepts_speech(self) -> bool:
        return any(spec.is_voice for spec in self._specs)

    @property
    def _metric(self) -> str:
        """Text is raced to the same length by default, since an audience takes the winner to be fastest."""
        is_text = not any(spec.speaks or spec.api == "embeddings" for spec in self._specs)
        return self.setup.metric or ("same_length_ms" if is_text else "total_ms")

    def advance(self) -> None:
        self._engine.poll()

    def view(self) -> View:
        run = self.run
        playing = run is not None and not run.running and run.clock() < _speech_ends_at(run)
        at = 0 if run is None else run.clock() if run.running or playing else run.last_at
        view = view_of(run, self._specs, at, self.options)
        view.animated = playing
        if run is None:
            view.metric = METRICS[self.options.sort or self._metric]
        if self.setup.lanes == SIMULATED_LINE_UP:
            view.hint = how_to_go_real()
        return view

    def playback(self) -> Playback:
        if self.run is None or self.run.running:
            raise InputError("Export waits for a finished race.")
        return Playback(self.run.header, list(self.run.records), self.run.path)

    def apply_setup(self, setup: Setup) -> None:
        """Switches to a new setup. If its lanes differ, the current race is cancelled and cleared."""
        specs = setup.specs()
        if setup.lanes != self.setup.lanes:
            self.cancel()
            self.run = self.options.selected = self.options.blind_order = None
        if setup.metric != self.setup.metric:
            self.options.sort = None
        self.setup, self._specs = setup, specs

    def race(self, prompt: str, follow_up: bool = False, speech: Attachment | None = None) -> None:
        run = self.run if follow_up and self.run and self.run.rounds else None
        speech = speech or (self._first_speech if run else None)
        plan = self._plan(prompt, speech, run)
        self._asked, self._speech = prompt, speech
        if not run:
            recordings = (file for file in plan.attachments if file.kind == "audio")
            self._first_speech = next(recordings, None) if self.accepts_speech else None
        if run and self._can_extend(run) and self.setup == self._raced_setup:
            self._engine.add_rounds(run, plan)
            self._shuffle_if_blind()
        else:
            self._start(plan)

    def race_again(self) -> None:
        """Adds rounds to the current run if it is complete and nothing has changed; else starts a new run."""
        if (run := self.run) is None:
            raise InputError("There is no race to run again yet.")
        plan = self._plan(self._asked, self._speech, run if run.plan.earlier else None)
        plan = msgspec.structs.replace(plan, earlier=run.plan.earlier, follows=run.plan.follows)
        if _same_race(run.plan, plan) and self._can_extend(run):
            self._engine.add_rounds(run, plan)
        else:
            self._start(plan)

    @staticmethod
    def _can_extend(run: LiveRace) -> bool:
        return bool(run.timed_rounds) and not (run.unfinished or run.running)

    def cancel(self, lane: int | None = None) -> None:
        self._engine.cancel(lane)

    def hide_names(self) -> None:
        self.options.blind_order = random.sample(range(len(self._specs)), len(self._specs))

    def pick(self, lane: int) -> None:
        if self.run is None or self.run.running:
            raise InputError("Pick once the race has ended.")
        self.run.annotate(Picked(), lane)
        self.options.blind_order, self.options.selected = None, lane

    def _plan(self, prompt: str, speech: Attachment | None, follows: LiveRace | None) -> Plan:
        setup = self.setup.replace(metric=self._metric)
        plan = setup.follow_up(follows, prompt, speech) if follows else setup.plan(prompt, speech)
        if plan.has_checks and not self.setup.metric:
            # Where answers are checked, a short one that is right has earned its time.
            plan = msgspec.structs.replace(plan, metric="total_ms")
        cost = estimate(plan, plan.last_round)
        if cost and cost.usd >= ASK_FROM_USD and not plan.workload.budget and self.agreed_to != self.setup:
            self.agreed_to = self.setup
            raise InputError(f"{cost.sentence} Start it again to go ahead.")
        return msgspec.structs.replace(plan, countdown_s=COUNTDOWN_S if self.options.present else 0)

    def _start(self, plan: Plan) -> None:
        self.run = self._engine.start(msgspec.structs.replace(plan, follows=None), self._next_destination())
        self._raced_setup = self.setup
        self._shuffle_if_blind()
        if self._destination:
            remember_line_up(self.setup)

    def _shuffle_if_blind(self) -> None:
        if self.options.blind_order:
            self.hide_names()

    def _next_destination(self) -> Path | bool:
        """Where to save the next run. `--save` names the first; later ones get a free numbered name."""
        first, path = not self._has_saved, self._destination
        self._has_saved = True
        if first or isinstance(path, bool):
            return path
        return next(free for n in count(2) if not (free := path.with_stem(f"{path.stem}-{n}")).exists())
