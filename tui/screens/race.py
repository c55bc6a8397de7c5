"""What live races and replays have in common: the board, its frames, and the keys for looking at it."""

import asyncio
from typing import ClassVar, Protocol

from textual import events
from textual.binding import Binding, BindingType

from ...common.errors import InputError
from ...race.metrics.definitions import METRICS
from ...race.metrics.trace import Trace
from ...render.palette import PALETTES
from ...render.view import LaneView, View, ViewOptions
from ..audio_devices import Loudspeaker
from ..widgets.board import Board
from ..widgets.key_hints import Hint, KeyHints
from .base import BoardScreen

_FRAME_S = 1 / 20
# A model on this machine's CPU is slowed by every frame drawn beside it.
_FRAME_BESIDE_A_MODEL_S = 1 / 10
_FAR = 10**9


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
    Binding("home", f"scroll_pane(-{_FAR})"),
    Binding("end", f"scroll_pane({_FAR})"),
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
EXPORT_KEY = Binding("e", "export", "Export the race")
HELP_KEY = Binding("question_mark", "help", "Help", key_display="?")


class RaceScreen(BoardScreen):
    KEYS: ClassVar[dict[str, list[Binding]]]
    """By heading, for the help and the command palette."""
    BINDINGS: ClassVar[list[BindingType]] = [*LANE_KEYS, *VIEW_KEYS, EXPORT_KEY, HELP_KEY]
    AUTO_FOCUS = "Board"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.options = session.options
        self.board = Board()
        self.hints = KeyHints()
        self._next_frame: asyncio.TimerHandle | None = None
        self._playing: tuple[Trace, Loudspeaker] | None = None

    def commands(self) -> list[Binding]:
        return [key for keys in self.KEYS.values() for key in keys if key.description]

    def before_input(self, event: events.Event) -> None:
        """Sees each key or paste before it is routed."""

    def show_controls(self, view: View) -> None:
        """Brings what is around the board up to date."""
        raise NotImplementedError

    def redraw(self, routine: bool = False) -> None:
        """Draws a frame, and books the next only while something moves: an idle screen does nothing."""
        if not self.board.is_mounted or not self.is_running:
            return
        loop = asyncio.get_running_loop()
        began = loop.time()
        self.options.palette = PALETTES[self.app.theme]
        self._session.advance()
        view = self._session.view()
        self._follow_loudspeaker(view)
        self.show_controls(view)
        self.board.show(view, routine)
        if self._next_frame:
            self._next_frame.cancel()
        if self._session.moving or view.animated:
            busy = any(lane.trace.ready.device == "cpu" and not lane.trace.status for lane in view.lanes)
            due = began + (_FRAME_BESIDE_A_MODEL_S if busy else _FRAME_S)
            self._next_frame = loop.call_at(due, self.call_later, self.redraw, True)

    def _follow_loudspeaker(self, view: View) -> None:
        if self._playing:
            trace, loudspeaker = self._playing
            position = loudspeaker.position
            if position is None:
                self._playing = None
            elif all(lane.trace is not trace for lane in view.lanes):
                self.stop_playing()
            else:
                view.animated = True
                for lane in view.lanes:
                    lane.playhead = trace.speech.moment_of(position) if lane.trace is trace else None

    def stop_playing(self) -> None:
        playing, self._playing = self._playing, None
        if playing:
            playing[1].stop()

    def on_unmount(self) -> None:
        self.stop_playing()
        if self._next_frame:
            self._next_frame.cancel()

    def selected_lane(self) -> LaneView:
        self.options.selected = self.options.selected or 0
        return self._session.view().lanes[self.options.selected]

    def step_back(self) -> bool:
        """Undoes the innermost way of looking, and says whether there was one."""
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
        self.options.zoomed ^= message.twice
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
        """With no lane selected, all scroll together."""
        for position in self.board.race_frame.layout.panes:
            if self.options.selected in (None, position):
                self.board.race_frame.panes[position].scroll(rows)
        self.redraw()

    def action_page_pane(self, pages: int) -> None:
        self.action_scroll_pane(pages * self.board.race_frame.panes[self.options.selected or 0].page)

    def action_zoom(self) -> None:
        self.selected_lane()
        self.options.zoomed ^= True
        self.redraw()

    def action_copy(self) -> None:
        lane = self.selected_lane()
        if answer := lane.trace.text or "\n".join(lane.trace.written_calls):
            self.app.copy_to_clipboard(answer)
        self.tell(f"Copied the answer of {lane.name}." if answer else f"{lane.name} has no answer to copy.")
        self.redraw()

    def action_listen(self) -> None:
        lane = self.selected_lane()
        was_playing = self._playing is not None and self._playing[0] is lane.trace
        self.stop_playing()
        if not lane.trace.speech:
            self.tell(f"{lane.name} has no speech to play.")
        elif not was_playing:
            try:
                self._playing = lane.trace, Loudspeaker(lane.trace.speech.pcm, lane.trace.speech.rate)
            except InputError as error:
                self.tell(str(error), error=True)
        self.redraw()

    def action_tint(self) -> None:
        self.options.tint = (
            "chunk" if self.options.tint == "off" else "wait" if self.options.tint == "chunk" else "off"
        )
        self.redraw()

    def action_fold(self) -> None:
        self.options.fold_reasoning ^= True
        self.redraw()

    def action_chart(self) -> None:
        self.options.first_chart += 1
        self.redraw()

    def action_present(self) -> None:
        self.options.present ^= True
        self.options.selected, self.options.zoomed = None, False
        self.redraw()

    # Dialogs are imported when first opened, to keep them off the way to the first frame.

    def action_sort(self) -> None:
        from ..dialogs.picker import Choice, Choose

        metrics = [Choice(metric.field, metric.label, metric.meaning) for metric in METRICS.values()]
        self.app.push_screen(Choose("Sort the standings by", metrics), self._sort_by)

    def _sort_by(self, field: str | None) -> None:
        self.options.sort = field or self.options.sort
        self.redraw()

    def refuse_while_blind(self) -> bool:
        if blind := self.options.blind_order is not None:
            self.tell("That would give the names away. Pick a lane with v, or reveal them with b.")
        return blind

    def action_detail(self) -> None:
        from ..dialogs.lane_detail import Detail

        if not self.refuse_while_blind():
            self.selected_lane()
            self.app.push_screen(Detail(self._session.view, self.options))

    def action_verdict(self) -> None:
        from ..dialogs.verdict import verdict_page

        if not self.refuse_while_blind():
            self.app.push_screen(verdict_page(self._session.view))

    def action_help(self) -> None:
        from ..dialogs.help import help_page

        self.app.push_screen(help_page(self.KEYS, self._session.view().styles))

    def action_export(self) -> None:
        if not self.refuse_while_blind():
            super().action_export()
