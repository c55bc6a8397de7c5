"""A load test in the dashboard, live or replayed."""

from itertools import chain
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.reactive import var

from ...common.errors import InputError
from ...race.client import Engine, LiveLoad
from ...race.runs.load_run import LoadRun
from ...race.runs.playback import Playback
from ...render.lines import Line
from ...render.load_frame import load_findings, load_panels, load_table
from .. import keys
from ..dialogs.text_page import TextDialog
from ..replay_session import ReplaySession
from ..widgets.panel import Panel, PanelBoard
from ..widgets.scrub_bar import ScrubBar
from .base import BaseScreen
from .replay_controls import ReplayControls

# A lower frame rate than a race's: no text streams here, and the engine needs the CPU.
_FRAME_S = 0.25


class LoadScreen(BaseScreen):
    first_chart = var(0, init=False)

    def __init__(self) -> None:
        super().__init__()
        self.board = PanelBoard[Panel]()

    def advance(self) -> tuple[LoadRun, float, str]:
        """Catches up with the present, and returns the run, the current timestamp and any badge."""
        raise NotImplementedError

    @property
    def moving(self) -> bool:
        raise NotImplementedError

    def next_frame(self, routine: bool) -> float | None:
        run, at, badge = self.advance()
        if self.board.size:
            layout, lines = load_panels(
                self.palette_styles, run, at, *self.board.size, self.first_chart, badge
            )
            self.board.place(layout, Panel)
            for slot, panel in self.board.panels.items():
                panel.lines = lines[slot]
        return _FRAME_S if self.moving else None

    def on_resize(self) -> None:
        self.call_after_refresh(self.catch_up)

    def watch_first_chart(self) -> None:
        self.catch_up()

    def action_chart(self) -> None:
        self.first_chart += 1

    def action_figures(self) -> None:
        def lay_out(width: int) -> list[Line]:
            styles, run = self.palette_styles, self.advance()[0]
            return [*load_table(styles, run, width), [], *chain(*load_findings(styles, run, width))]

        self.app.push_screen(TextDialog("Steps", lay_out))


class LiveLoadScreen(LoadScreen):
    KEYS: ClassVar = keys.LIVE_LOAD
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings_of(KEYS)

    def __init__(self, engine: Engine, run: LiveLoad) -> None:
        super().__init__()
        self._engine, self._run = engine, run

    def compose(self) -> ComposeResult:
        yield from (self.board, self.footer)

    @property
    def moving(self) -> bool:
        return self._run.running

    def advance(self) -> tuple[LoadRun, float, str]:
        self._engine.poll()
        run = self._run
        stop = ["stop"] if run.running else []
        self.show_hints(*stop, "all figures", "chart", "export", "quit")
        return run, run.clock() if run.running else run.last_at, ""

    def playback_to_export(self) -> Playback:
        run = self._run
        if run.running or not run.saved_path:
            raise InputError("Export waits for a finished test that could be saved.")
        return Playback.open(run.saved_path)

    def action_stop(self) -> None:
        self._engine.cancel()


class LoadReplayScreen(LoadScreen, ReplayControls):
    KEYS: ClassVar = keys.LOAD_REPLAY
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings_of(KEYS)

    def __init__(self, session: ReplaySession) -> None:
        super().__init__()
        self.session = session
        self._bar = ScrubBar(session)

    def compose(self) -> ComposeResult:
        yield from (self.board, self._bar, self.footer)

    @property
    def moving(self) -> bool:
        return self.session.moving

    def advance(self) -> tuple[LoadRun, float, str]:
        self.session.advance()
        self._bar.refresh()
        self.show_hints(*self.play_hints(), "all figures", "chart")
        assert isinstance(self.session.playback.run, LoadRun)
        return self.session.playback.run, self.session.playback.at, self.session.badge
