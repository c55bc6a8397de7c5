"""A load test in the dashboard, live or replayed."""

from typing import ClassVar

from textual.widget import Widget

from ...common.errors import InputError
from ...race.client import Engine, LiveLoad
from ...race.runs.load_run import LoadRun
from ...race.runs.playback import Playback
from ...render.load_frame import draw_load, load_findings, load_table
from .. import keys
from ..dialogs.text_page import Page, TextDialog
from ..replay_session import ReplaySession
from ..themes import styles_for
from ..widgets.panel import Panel
from ..widgets.replay_bar import ReplayBar
from .base import BaseScreen

# A lower frame rate than a race's: no text streams here, and the engine needs the CPU.
_FRAME_S = 0.25


class _LoadScreen(BaseScreen):
    _shown: LoadRun

    def __init__(self, *controls: Widget) -> None:
        self._panel, self._first_chart = Panel(), 0
        super().__init__(self._panel, *controls)

    def show(self, run: LoadRun, at: float, badge: str = "") -> None:
        self._shown, size = run, self._panel.size
        self._panel.lines = draw_load(styles_for(self), run, at, *size, False, self._first_chart, badge)

    def on_resize(self) -> None:
        self.call_after_refresh(self.catch_up)

    def action_chart(self) -> None:
        self._first_chart += 1
        self.catch_up()

    def action_figures(self) -> None:
        def write(page: Page) -> None:
            page.add([*load_table(page.styles, self._shown, page.width), []])
            for finding in load_findings(page.styles, self._shown, page.width):
                page.add(finding)

        self.app.push_screen(TextDialog("Steps", write))


class LiveLoadScreen(_LoadScreen):
    KEYS: ClassVar = keys.LIVE_LOAD
    BINDINGS: ClassVar = keys.bindings_of(KEYS)

    def __init__(self, engine: Engine, run: LiveLoad) -> None:
        super().__init__()
        self._engine, self._run = engine, run

    def next_frame(self, routine: bool) -> float | None:
        self._engine.poll()
        run = self._run
        self.show_hints(*(["stop"] if run.running else []), "all figures", "chart", "export", "quit")
        self.show(run, run.clock() if run.running else run.last_at)
        return _FRAME_S if run.running else None

    def playback_to_export(self) -> Playback:
        if self._run.running or not self._run.saved_path:
            raise InputError("Export waits for a finished test that could be saved.")
        return Playback.open(self._run.saved_path)

    def action_stop(self) -> None:
        self._engine.cancel()


class LoadReplayScreen(_LoadScreen):
    KEYS: ClassVar = keys.LOAD_REPLAY
    BINDINGS: ClassVar = keys.bindings_of(KEYS)

    def __init__(self, session: ReplaySession) -> None:
        self.session, self._bar = session, ReplayBar(session)
        super().__init__(self._bar)

    def next_frame(self, routine: bool) -> float | None:
        self.session.advance()
        self._bar.refresh()
        self.show_hints(*self._bar.hints, "all figures", "chart")
        playback = self.session.playback
        assert isinstance(playback.run, LoadRun)
        self.show(playback.run, playback.at, self.session.badge)
        return _FRAME_S if self.session.moving else None

    def playback_to_export(self) -> Playback:
        return self.session.playback
