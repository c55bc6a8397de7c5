"""A load test in the dashboard, live or replayed."""

from itertools import chain
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from ...common.errors import InputError
from ...race.client import Engine, LiveLoad
from ...race.runs.load_run import LoadRun
from ...race.runs.playback import Playback
from ...render.lines import Line, Styles
from ...render.load_frame import draw_load, load_findings, load_table
from ...render.palette import PALETTES
from ...render.view import styles_of
from ..dialogs.text_page import TextDialog
from ..replay_session import ReplaySession
from ..widgets.canvas import Canvas
from ..widgets.key_hints import Hint, KeyHints
from ..widgets.scrub_bar import ScrubBar
from .base import BaseScreen
from .replay_keys import LEAVE_KEYS, PLAY_KEYS, ReplayControls

# A lower frame rate than a race's: no text streams here, and the engine needs the CPU.
_FRAME_S = 0.25
_HINTS = [Hint("i", "all figures", "figures"), Hint("c", "chart", "chart"), Hint("e", "export", "export")]


class LoadScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "chart"),
        Binding("i", "figures"),
        Binding("m", "theme"),
        Binding("e", "export"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.canvas, self.hints = Canvas(), KeyHints()
        self._first_chart = 0

    def advance(self) -> tuple[LoadRun, float, str]:
        """Catches up with the present, and returns the run, the current timestamp and any badge."""
        raise NotImplementedError

    @property
    def moving(self) -> bool:
        raise NotImplementedError

    @property
    def _styles(self) -> Styles:
        return styles_of(PALETTES[self.app.theme])

    def on_mount(self) -> None:
        self.set_interval(_FRAME_S, lambda: self.moving and self.redraw())

    def redraw(self) -> None:
        run, at, badge = self.advance()
        self.canvas.show_lines(draw_load(self._styles, run, at, *self.canvas.size, self._first_chart, badge))

    def action_chart(self) -> None:
        self._first_chart += 1
        self.redraw()

    def action_figures(self) -> None:
        def lay_out(width: int) -> list[Line]:
            styles, run = self._styles, self.advance()[0]
            return [*load_table(styles, run, width), [], *chain(*load_findings(styles, run, width))]

        self.app.push_screen(TextDialog("Steps", lay_out))


class LiveLoadScreen(LoadScreen):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "stop"), Binding("q", "app.quit")]

    def __init__(self, engine: Engine, run: LiveLoad) -> None:
        super().__init__()
        self._engine, self._run = engine, run

    def compose(self) -> ComposeResult:
        yield from (self.canvas, self.hints)

    @property
    def moving(self) -> bool:
        return self._run.running

    def advance(self) -> tuple[LoadRun, float, str]:
        self._engine.poll()
        run = self._run
        stop = [Hint("esc", "stop", "stop")] if run.running else []
        self.hints.show([*stop, *_HINTS, Hint("q", "quit", "app.quit")])
        return run, run.clock() if run.running else run.last_at, ""

    def playback_to_export(self) -> Playback:
        run = self._run
        if run.running or not run.saved_path:
            raise InputError("Export waits for a finished test that could be saved.")
        return Playback.open(run.saved_path)

    def action_stop(self) -> None:
        self._engine.cancel()


class LoadReplayScreen(LoadScreen, ReplayControls):
    BINDINGS: ClassVar[list[BindingType]] = [*PLAY_KEYS, *LEAVE_KEYS]

    def __init__(self, session: ReplaySession) -> None:
        super().__init__()
        self.session = session
        self._bar = ScrubBar(session)

    def compose(self) -> ComposeResult:
        yield from (self.canvas, self._bar, self.hints)

    @property
    def moving(self) -> bool:
        return self.session.moving

    def advance(self) -> tuple[LoadRun, float, str]:
        self.session.advance()
        self._bar.refresh()
        self.hints.show([*self.play_hints(), *_HINTS[:2]])
        assert isinstance(self.session.playback.run, LoadRun)
        return self.session.playback.run, self.session.playback.at, self.session.badge
