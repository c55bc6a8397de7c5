"""The base of the live and replay race screens: the board, and the keys that change what it shows."""

from dataclasses import replace
from typing import Any

from textual.reactive import var
from textual.widget import Widget

from ...race.metrics.definitions import METRICS
from ...race.metrics.trace import Trace
from ...race.results.questions import reply_of
from ...render.layout import Slot
from ...render.palette import PALETTES
from ...render.view import LaneView, Tint, View, ViewOptions
from ..audio_devices import Speaker
from ..live_session import LiveSession
from ..replay_session import ReplaySession
from ..widgets.board import Board
from ..widgets.key_hints import Hint
from ..widgets.lane_pane import Distance, LanePane
from ..widgets.race_panels import CaseGrid, Chart, RacePanel
from .base import BaseScreen

_FRAME_S = 1 / 20
# Used while a local model runs on the CPU, since every frame drawn slows the model down.
_SLOW_FRAME_S = 1 / 10
_NEXT_TINT: dict[Tint, Tint] = {"off": "chunk", "chunk": "wait", "wait": "off"}
# Each of these would give away a lane's name, or a round that was raced in another order.
_REVEALING = ("detail", "verdict", "export", "history", "step_round", "open_round", "sort", "chart", "tint")


class RaceScreen(BaseScreen):
    AUTO_FOCUS = ""

    options = var(ViewOptions, init=False, always_update=True)

    def __init__(self, session: LiveSession | ReplaySession, bar: Widget) -> None:
        self.board = Board()
        super().__init__(self.board, bar)
        self._session = session
        self.options = session.options
        self._playing: tuple[Trace, Speaker] | None = None

    def update_controls(self, view: View) -> None:
        """Updates the widgets around the board."""
        raise NotImplementedError

    @property
    def view(self) -> View:
        return self.board.view or self._session.view()

    def change(self, **options: Any) -> None:
        self.options = replace(self.options, **options)

    def watch_options(self, options: ViewOptions) -> None:
        self._session.options = options
        self.catch_up()

    def next_frame(self, routine: bool) -> float | None:
        self.options.palette = PALETTES[self.app.theme]
        self._session.advance()
        view, before = self._session.view(), self.board.view
        if routine and before and self._session.moving and view.round is before.round:
            view.tick = before.tick + 1
        self._update_playhead(view)
        self.update_controls(view)
        self.board.view = view
        busy = any(lane.trace.ready.device == "cpu" and not lane.trace.status for lane in view.lanes)
        return (_SLOW_FRAME_S if busy else _FRAME_S) if self._session.moving or view.animated else None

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

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self.options.blind and action in _REVEALING:
            self.show_message("That would give the lanes away. Vote first, or reveal them with F4.")
            return False
        return True

    def viewing_hints(self, view: View) -> list[str | Hint]:
        """The footer while one lane, chart or round has the user's attention."""
        if view.options.zoomed:
            return ["back", "lane", "copy", "details", "tint"]
        if view.options.large_chart:
            return ["back", "chart"]
        if view.options.round:
            on_grid = isinstance(self.focused, CaseGrid)
            return ["back", "round", Hint("enter", "open", "open_round") if on_grid else "open", "details"]
        return []

    def step_back(self, all_the_way: bool = True) -> bool:
        """Leaves the innermost thing that the user has gone into. Returns whether there was any."""
        outer = {"selected": None, "stage": False} if all_the_way else {}
        for name, usual in ({"zoomed": False, "large_chart": False, "round": None} | outer).items():
            if getattr(self.options, name) != usual:
                self.change(**{name: usual})
                if name in ("selected", "round") and isinstance(self.focused, RacePanel):
                    self.set_focus(self.board)
                return True
        return False

    def focus_panel(self, slot: Slot | None) -> None:
        self.set_focus((slot and self.board.panels.get(slot)) or self.board, scroll_visible=False)

    def watch_focused(self, widget: Widget | None) -> None:
        if isinstance(widget, RacePanel):
            self.change(selected=widget.slot.number if isinstance(widget, LanePane) else None)
        self.call_next(self.catch_up)

    def select(self, position: int, **options: Any) -> None:
        self.change(selected=position, large_chart=False, **options)
        self.focus_panel(Slot("pane", position))

    def selected_lane(self) -> LaneView:
        self.change(selected=self.options.selected or 0)
        return self.view.lanes[self.options.selected or 0]

    def action_copy_selection(self) -> None:
        if text := self.get_selected_text():
            self.app.copy_to_clipboard(text)
            self.show_message("Copied the selection.")

    def get_selected_text(self) -> str | None:
        return next(filter(None, (pane.marked_text for pane in self.board.panes)), None)

    def clear_selection(self) -> None:
        super().clear_selection()
        for pane in self.board.panes:
            pane.marked = None

    def action_show_round(self, number: int) -> None:
        self.change(round=number)

    def action_sort_by(self, field: str | None) -> None:
        self.change(sort=field or self.options.sort)

    def action_select(self, step: int) -> None:
        selected = self.options.selected
        self.select((min(step, 0) if selected is None else selected + step) % len(self.view.lanes))

    def action_next_panel(self, step: int) -> None:
        """Every lane, in view or not, and then the other panels."""
        panels = sorted(self.board.panels.values(), key=lambda panel: panel.box)
        slots = [] if self.options.large_chart else [Slot("pane", n) for n in range(len(self.view.lanes))]
        slots += [panel.slot for panel in panels if panel.can_focus and panel.slot.kind != "pane"]
        if not slots:
            return
        here = [n for n, slot in enumerate(slots) if self.board.panels.get(slot) is self.focused]
        slot = slots[(here[0] + step if here and self.focused else min(step, 0)) % len(slots)]
        if slot.kind == "pane":
            self.select(slot.number)
        else:
            self.focus_panel(slot)

    def action_scroll_panes(self, step: int, distance: Distance = "row") -> None:
        """Scrolls the selected pane, or all panes if none is selected."""
        for pane in self.board.panes:
            if self.options.selected in (None, pane.slot.number):
                pane.scroll_text(step, distance)

    def action_zoom(self) -> None:
        if self.options.large_chart:
            self.change(large_chart=False)
        elif isinstance(chart := self.focused, Chart):
            self.change(large_chart=True, first_chart=self.options.first_chart + chart.slot.number)
            self.focus_panel(Slot("chart"))
        else:
            self.select(self.options.selected or 0, zoomed=not self.options.zoomed)

    def action_chart(self, step: int = 1) -> None:
        if Slot("chart") in self.board.panels:
            self.change(first_chart=self.options.first_chart + step)
        elif not self.options.vote:
            self.change(large_chart=True, zoomed=False)

    def action_step_round(self, step: int) -> None:
        """The result of the whole run comes after the last round, and before the first."""
        run, chosen = self.view.run, self.options.round
        if run and self.view.has_rounds_to_step_through:
            self.change(round=((chosen or 0) + step) % (len(run.timed_rounds) + 1) or None)
            if Slot("grid") in self.board.panels:
                self.focus_panel(Slot("grid"))

    def action_open_round(self) -> None:
        from ..dialogs.round import RoundDialog

        if (run := self.view.run) and run.timed_rounds and not self.options.vote:
            if self.view.planned_rounds > 1:
                self.change(round=self.options.round or len(run.timed_rounds))
            self.app.push_screen(RoundDialog(lambda: self.view, self.action_show_round))

    def action_copy(self) -> None:
        lane = self.selected_lane()
        failure = None if self.options.blind else lane.trace.failure
        error = failure and f"{failure.message} {failure.advice}".strip()
        if text := lane.trace.text or reply_of(lane.trace) or error:
            self.app.copy_to_clipboard(text)
            self.show_message(f"Copied the {'error' if text is error else 'answer'} of lane {lane.letter}.")
        else:
            self.show_message(f"Lane {lane.letter} has no answer to copy.")

    def action_listen(self) -> None:
        lane = self.selected_lane()
        was_playing = self._playing is not None and self._playing[0] is lane.trace
        self.stop_playing()
        if not lane.trace.speech:
            self.show_message(f"Lane {lane.letter} has no speech to play.")
        elif not was_playing:
            with self.showing_errors():
                self._playing = lane.trace, Speaker(lane.trace.speech.pcm, lane.trace.speech.rate)
        self.catch_up()

    def action_switch(self, option: str) -> None:
        self.change(**{option: not getattr(self.options, option)})

    def action_tint(self) -> None:
        self.change(tint=_NEXT_TINT[self.options.tint])

    def action_present(self) -> None:
        self.change(stage=not self.options.stage, selected=None, zoomed=False, large_chart=False)
        self.set_focus(self.board)

    def action_sort(self) -> None:
        from ..dialogs.picker import Choice, PickerDialog

        metrics = [Choice(metric.field, metric.label, metric.meaning) for metric in METRICS.values()]
        self.app.push_screen(PickerDialog("Sort the standings by", metrics), self.action_sort_by)

    def action_detail(self) -> None:
        from ..dialogs.lane_detail import LaneDetailDialog

        self.selected_lane()
        self.app.push_screen(LaneDetailDialog(lambda: self.view, self.action_select))

    def action_verdict(self) -> None:
        from ..dialogs.text_page import TextDialog
        from ..dialogs.verdict import write_verdict

        self.app.push_screen(TextDialog("Verdict", lambda page: write_verdict(self.view, page)))
