"""The base of the live and replay race screens: the board, frame scheduling, and the viewing keys."""

import asyncio
from typing import ClassVar, Protocol

from textual import events
from textual.binding import Binding, BindingType

from ...race.metrics.definitions import METRICS
from ...race.metrics.trace import Trace
from ...render.palette import PALETTES
from ...render.view import LaneView, Tint, View, ViewOptions
from ..audio_devices import Speaker
from ..widgets.board import Board
from ..widgets.key_hints import Hint, KeyHints
from .base import BaseScreen

_FRAME_S = 1 / 20
# Used while a local model runs on the CPU, since every frame drawn slows the model down.
_SLOW_FRAME_S = 1 / 10
_ALL_ROWS = 10**9
_NEXT_TINT: dict[Tint, Tint] = {"off": "chunk", "chunk": "wait", "wait": "off"}


class Session(Protocol):
    options: ViewOptions

    @property
    def moving(self) -> bool: ...
    def advance(self) -> None: ...
    def view(self) -> View: ...


LANE_KEYS = [
    Binding("right,tab", "select(1)", "Next lane", key_display="→"),
    Binding("left,shift+tab", "select(-1)", "Previous lane", key_display="←"),
    Binding("up", "scroll_pane(-1)", "Scroll up; also PgUp and Home", key_display="↑"),
    Binding("down", "scroll_pane(1)", "Scroll down; End follows the tail", key_display="↓"),
    Binding("pageup", "page_pane(-1)"),
    Binding("pagedown", "page_pane(1)"),
    Binding("home", f"scroll_pane(-{_ALL_ROWS})"),
    Binding("end", f"scroll_pane({_ALL_ROWS})"),
    Binding("z", "zoom", "Zoom the lane"),
    Binding("d", "detail", "Details of the lane"),
    Binding("y", "copy", "Copy the lane's answer"),
    Binding("j", "listen", "Play the lane's speech, or stop"),
]
VIEW_KEYS = [
    Binding("t", "tint", "Tint by chunk, or by wait"),
    Binding("k", "fold", "Fold or unfold reasoning"),
    Binding("c", "chart", "Next chart"),
    Binding("s", "sort", "Sort standings by a metric"),
    Binding("i", "verdict", "The verdict, with all its notes"),
    Binding("p", "present", "Present"),
    Binding("m", "theme", "Dark or light"),
]
ZOOM_HINTS = [
    Hint("z", "back", "zoom"),
    Hint("← →", "lane", "select(1)"),
    Hint("↑ ↓", "scroll", ""),
    Hint("y", "copy", "copy"),
    Hint("d", "details", "detail"),
    Hint("t", "tint", "tint"),
]
HELP_HINT = Hint("?", "help", "help")
EXPORT_KEY = Binding("e", "export", "Export the race")
HELP_KEY = Binding("question_mark", "help", "Help", key_display="?")


class RaceScreen(BaseScreen):
    KEYS: ClassVar[dict[str, list[Binding]]]
    """The key bindings by heading, for the help dialog and the command palette."""
    BINDINGS: ClassVar[list[BindingType]] = [*LANE_KEYS, *VIEW_KEYS, EXPORT_KEY, HELP_KEY]
    AUTO_FOCUS = "Board"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.options = session.options
        self.board = Board()
        self.hints = KeyHints()
        self._next_frame: asyncio.TimerHandle | None = None
        self._playing: tuple[Trace, Speaker] | None = None

    def commands(self) -> list[Binding]:
        return [key for keys in self.KEYS.values() for key in keys if key.description]

    def preview_input(self, event: events.Event) -> None:
        """Called with each key or paste before it is routed to a widget."""

    def update_controls(self, view: View) -> None:
        """Updates the widgets around the board."""
        raise NotImplementedError

    def redraw(self, routine: bool = False) -> None:
        """Draws a frame. The next is scheduled only while something moves, so an idle screen does no work."""
        if not self.board.is_mounted or not self.is_running:
            return
        loop = asyncio.get_running_loop()
        began = loop.time()
        self.options.palette = PALETTES[self.app.theme]
        self._session.advance()
        view = self._session.view()
        self._update_playhead(view)
        self.update_controls(view)
        self.board.show(view, routine)
        if self._next_frame:
            self._next_frame.cancel()
        if self._session.moving or view.animated:
            busy = any(lane.trace.ready.device == "cpu" and not lane.trace.status for lane in view.lanes)
            due = began + (_SLOW_FRAME_S if busy else _FRAME_S)
            self._next_frame = loop.call_at(due, self.call_later, self.redraw, True)

    def _update_playhead(self, view: View) -> None:
        if not self._playing:
            return
        trace, speaker = self._playing
        if (position := speaker.position) is None:
            self._playing = None
        elif all(lane.trace is not trace for lane in view.lanes):
            self.stop_playing()
        else:
            view.animated = True
            for lane in view.lanes:
                lane.playhead = trace.speech.time_of(position) if lane.trace is trace else None

    def stop_playing(self) -> None:
        if self._playing:
            self._playing[1].stop()
        self._playing = None

    def on_unmount(self) -> None:
        self.stop_playing()
        if self._next_frame:
            self._next_frame.cancel()

    def selected_lane(self) -> LaneView:
        self.options.selected = self.options.selected or 0
        return self._session.view().lanes[self.options.selected]

    def step_back(self) -> bool:
        """Leaves zoom, else the selection, else presentation mode. Returns whether anything changed."""
        options = self.options
        if options.zoomed:
            options.zoomed = False
        elif options.selected is not None:
            options.selected = None
        elif options.present:
            options.present = False
        else:
            return False
        self.redraw()
        return True

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_board_pane_clicked(self, message: Board.PaneClicked) -> None:
        self.options.selected = message.position
        if message.double_click:
            self.options.zoomed = not self.options.zoomed
        self.redraw()

    def on_board_heading_clicked(self, message: Board.HeadingClicked) -> None:
        self._sort_by(message.metric.field)

    def on_board_chart_clicked(self) -> None:
        self.action_chart()

    def action_select(self, step: int) -> None:
        selected, lanes = self.options.selected, len(self._session.view().lanes)
        self.options.selected = (min(step, 0) if selected is None else selected + step) % lanes
        self.redraw()

    def action_scroll_pane(self, rows: int) -> None:
        """Scrolls the selected pane, or all panes if none is selected."""
        for position in self.board.race_frame.layout.panes:
            if self.options.selected in (None, position):
                self.board.race_frame.panes[position].scroll(rows)
        self.redraw()

    def action_page_pane(self, pages: int) -> None:
        self.action_scroll_pane(pages * self.board.race_frame.panes[self.options.selected or 0].page_rows)

    def action_zoom(self) -> None:
        self.selected_lane()
        self.options.zoomed = not self.options.zoomed
        self.redraw()

    def action_copy(self) -> None:
        lane = self.selected_lane()
        if answer := lane.trace.text or "\n".join(lane.trace.written_calls):
            self.app.copy_to_clipboard(answer)
            self.show_message(f"Copied the answer of {lane.name}.")
        else:
            self.show_message(f"{lane.name} has no answer to copy.")
        self.redraw()

    def action_listen(self) -> None:
        lane = self.selected_lane()
        was_playing = self._playing is not None and self._playing[0] is lane.trace
        self.stop_playing()
        if not lane.trace.speech:
            self.show_message(f"{lane.name} has no speech to play.")
        elif not was_playing:
            with self.showing_errors():
                self._playing = lane.trace, Speaker(lane.trace.speech.pcm, lane.trace.speech.rate)
        self.redraw()

    def action_tint(self) -> None:
        self.options.tint = _NEXT_TINT[self.options.tint]
        self.redraw()

    def action_fold(self) -> None:
        self.options.fold_reasoning = not self.options.fold_reasoning
        self.redraw()

    def action_chart(self) -> None:
        self.options.first_chart += 1
        self.redraw()

    def action_present(self) -> None:
        self.options.present = not self.options.present
        self.options.selected, self.options.zoomed = None, False
        self.redraw()

    # Dialogs are imported when first opened, so that they do not delay the first frame.

    def action_sort(self) -> None:
        from ..dialogs.picker import Choice, PickerDialog

        metrics = [Choice(metric.field, metric.label, metric.meaning) for metric in METRICS.values()]
        self.app.push_screen(PickerDialog("Sort the standings by", metrics), self._sort_by)

    def _sort_by(self, field: str | None) -> None:
        self.options.sort = field or self.options.sort
        self.redraw()

    def refuse_while_blind(self) -> bool:
        if blind := self.options.blind_order is not None:
            self.show_message("That would give the names away. Pick a lane with v, or reveal them with b.")
        return blind

    def action_detail(self) -> None:
        from ..dialogs.lane_detail import LaneDetailDialog

        if not self.refuse_while_blind():
            self.selected_lane()
            self.app.push_screen(LaneDetailDialog(self._session.view, self.options))

    def action_verdict(self) -> None:
        from ..dialogs.verdict import verdict_dialog

        if not self.refuse_while_blind():
            self.app.push_screen(verdict_dialog(self._session.view))

    def action_help(self) -> None:
        from ..dialogs.help import help_dialog

        self.app.push_screen(help_dialog(self.KEYS, self._session.view().styles))

    def action_export(self) -> None:
        if not self.refuse_while_blind():
            super().action_export()
