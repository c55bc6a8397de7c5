"""The main dashboard screen, where races are started from the prompt box."""

import asyncio
import contextlib
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.timer import Timer
from textual.widgets import Label

from ...common.text import one_line, seconds
from ...providers.request import Attachment
from ...race.config.defaults import READY_PROMPTS
from ...race.config.setup import SPOKEN, Setup
from ...race.runs.playback import Playback
from ...render.view import View
from ..audio_devices import Microphone
from ..keys import RECORDING_HINTS, TYPING_HINTS, footer_hints
from ..live_session import LiveSession
from ..replay_session import LOOP_PAUSE_S
from ..widgets.prompt_box import PromptBox
from .race import EXPORT_KEY, HELP_HINT, HELP_KEY, LANE_KEYS, VIEW_KEYS, RaceScreen

_RACE_KEYS = [
    Binding("enter", "type_prompt(False)", "Type a new prompt", priority=True),
    Binding("f", "type_prompt(True)", "Follow up on each lane's answer", priority=True),
    Binding("space", "talk(False)", "Talk, and again to send"),
    Binding("g", "talk(True)", "Talk, as a follow-up"),
    Binding("r", "again", "Race again, adding a round"),
    Binding("n", "next_prompt", "Race the next ready prompt"),
    Binding("l", "ready_prompts", "Choose a ready prompt"),
    Binding("escape", "back", "Cancel the race, or step back", key_display="esc"),
    Binding("x", "cancel_lane", "Cancel one lane"),
    Binding("b", "blind", "Hide the names, or reveal them"),
    Binding("v", "pick", "Pick the best answer while blind"),
]
_SETUP_KEYS = [
    Binding("a", "lanes", "Add, remove or reorder lanes"),
    Binding("o", "settings", "Change settings"),
    Binding("u", "attach", "Attach a file"),
    Binding("w", "save_race", "Save the line-up as a race file"),
    Binding("h", "history", "History of past runs"),
]
_QUIT_KEY = Binding("q", "app.quit", "Quit")
_COMMAND_KEYS = {
    key.key for key in [*_RACE_KEYS, *_SETUP_KEYS, *LANE_KEYS, *VIEW_KEYS, EXPORT_KEY, HELP_KEY, _QUIT_KEY]
}


class LiveScreen(RaceScreen):
    KEYS: ClassVar = {
        "Race": _RACE_KEYS,
        "Lane": LANE_KEYS,
        "View": VIEW_KEYS,
        "Set up and keep": [*_SETUP_KEYS, EXPORT_KEY, HELP_KEY, _QUIT_KEY],
    }
    BINDINGS: ClassVar[list[BindingType]] = [*_RACE_KEYS, *_SETUP_KEYS, _QUIT_KEY]

    def __init__(
        self, session: LiveSession, start: bool = False, exit_at_end: bool = False, loop: bool = False
    ) -> None:
        super().__init__(session)
        self.session = session
        self._start, self._exit_at_end, self._looping = start, exit_at_end, loop
        self._following_up = False
        self._microphone: Microphone | None = None
        self._was_racing = False
        self._prompts_raced = 0
        self._loop_timer: Timer | None = None
        self._prompt_row_state: object = None
        self.prompt = PromptBox()
        self._marker, self._extras = Label(id="prompt-sign"), Label(id="prompt-extras", markup=False)
        self._prompt_row = Horizontal(self._marker, self.prompt, self._extras, id="prompt-row")

    def compose(self) -> ComposeResult:
        yield self.board
        yield self._prompt_row
        yield self.hints

    def on_mount(self) -> None:
        loop = asyncio.get_running_loop()

        def wake() -> None:
            # During a race, frames are already scheduled. The loop may be closed if the app is exiting.
            if not self.session.moving:
                with contextlib.suppress(RuntimeError):
                    loop.call_soon_threadsafe(self.call_later, self.redraw)

        self.session.on_update = wake
        if self._start:
            self.action_next_prompt()
        else:
            self.prompt.set_text(self.session.setup.prompts[0] if self.session.setup.prompts else "")
            self.set_focus(self.prompt)

    def playback_to_export(self) -> Playback:
        return self.session.playback()

    @property
    def _typing(self) -> bool:
        return self.focused is self.prompt

    def preview_input(self, event: events.Event) -> None:
        """Focuses the prompt box on a paste or a character that is not a command, so users can just type."""
        is_text = not isinstance(event, events.Key) or (event.is_printable and event.key not in _COMMAND_KEYS)
        if is_text and not (self._typing or self.options.present or self._microphone):
            self.action_type_prompt(self._following_up)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (action == "type_prompt" and self._typing)

    def on_descendant_focus(self) -> None:
        self.redraw()

    def update_controls(self, view: View) -> None:
        racing, run = self.session.moving, self.session.run
        if self._was_racing and not racing:
            self._race_ended()
        self._was_racing = racing
        if self._microphone:
            view.badges.append(f"● recording {seconds(self._microphone.seconds)}")
            view.animated = True
        busy = RECORDING_HINTS if self._microphone else TYPING_HINTS if self._typing else None
        self.hints.show(busy or [*footer_hints(view, self.session.accepts_speech), HELP_HINT])
        state = (self.options.present, self._typing, self._following_up, self.session.setup, run is None)
        if state != self._prompt_row_state:
            self._prompt_row_state = state
            self._prompt_row.display = self.hints.display = self._typing or not self.options.present
            self._marker.update("follow up ›" if self._following_up else "›")
            self._extras.update(_extras(self.session.setup))
            placeholder = "What next?" if self._following_up else "Ask every lane something"
            if SPOKEN in self.session.setup.prompts and not self._following_up:
                placeholder = "Press Enter to ask the spoken question, or type one"
            self.prompt.placeholder = placeholder if self._typing else "Press Enter to type a prompt"

    def _race_ended(self) -> None:
        run = self.session.run
        if run and run.save_error:
            message = f"This run is not saved whole: {run.save_error}. You can still export it."
            self.show_message(message, error=True)
        if self._exit_at_end:
            self.app.exit()
        elif self._looping:
            self._loop_timer = self.set_timer(LOOP_PAUSE_S, self.action_next_prompt)

    def _race(self, prompt: str, follow_up: bool = False, speech: Attachment | None = None) -> None:
        if self._loop_timer:
            self._loop_timer.stop()
        with self.showing_errors():
            self.session.race(prompt, follow_up, speech)
            self.redraw()
            self._was_racing, self._following_up = True, False
            if prompt:
                self.prompt.add_to_history(prompt)
            if self.prompt.text == prompt:
                self.prompt.clear()
            self.set_focus(self.board)

    def on_prompt_box_submitted(self, message: PromptBox.Submitted) -> None:
        if message.text.strip() or (SPOKEN in self.session.setup.prompts and not self._following_up):
            if not self._prompts_raced and self.session.setup.prompts[:1] == (message.text,):
                self._prompts_raced = 1
            self._race(message.text, self._following_up)

    def action_submit(self) -> None:
        self.prompt.action_submit()

    def action_type_prompt(self, follow_up: bool) -> None:
        self._following_up = follow_up and self.session.run is not None
        self._prompt_row.display = True
        self.set_focus(self.prompt)
        self.redraw()

    def action_talk(self, follow_up: bool) -> None:
        """Starts recording, or stops and sends it. Terminals report no key release, so this is a toggle."""
        if self._microphone:
            follow_up, self._following_up = self._following_up, False
            self._race(SPOKEN, follow_up, self._stop_recording())
        elif not self.session.accepts_speech:
            self.show_message("No lane here listens. Add a realtime, live or voice: lane with a.")
        else:
            self.stop_playing()
            with self.showing_errors():
                self._microphone = Microphone()
                self._following_up = follow_up and self.session.run is not None
        self.redraw()

    def _stop_recording(self) -> Attachment | None:
        microphone, self._microphone = self._microphone, None
        return microphone and microphone.stop()

    def on_unmount(self) -> None:
        self._stop_recording()

    def action_select(self, step: int) -> None:
        if self._typing:
            self.set_focus(self.board)
        else:
            super().action_select(step)

    def action_back(self) -> None:
        if self._stop_recording():
            self._following_up = False
            self.redraw()
        elif self._typing:
            self._following_up = False
            self.set_focus(self.board)
        elif self.session.moving and not self.options.zoomed:
            self._looping = False
            self.session.cancel()
        elif self._looping and self._loop_timer:
            self._looping = False
            self._loop_timer.stop()
            self.show_message("The loop is stopped.")
        else:
            self.step_back()

    def action_again(self) -> None:
        with self.showing_errors():
            self.session.race_again()
            self.redraw()

    def _ready_prompts(self) -> tuple[str, ...]:
        configured = self.session.setup.prompts
        return (
            configured
            if len(configured) > 1 or self._looping
            else tuple(dict.fromkeys([*configured, *READY_PROMPTS]))
        )

    def action_next_prompt(self) -> None:
        prompts = self._ready_prompts()
        self._prompts_raced += 1
        self._race(prompts[(self._prompts_raced - 1) % len(prompts)])

    def action_cancel_lane(self) -> None:
        if self.options.selected is None:
            self.show_message("Choose the lane first, with ← and →.")
        else:
            self.session.cancel(self.selected_lane().index)

    def action_blind(self) -> None:
        if self.options.blind_order is None:
            self.session.hide_names()
        else:
            self.options.blind_order = None
        self.options.selected, self.options.zoomed = None, False
        self.redraw()

    def action_pick(self) -> None:
        if self.options.blind_order is None or self.options.selected is None:
            first = "Choose" if self.options.blind_order else "Hide the names with b, choose"
            self.show_message(f"{first} a lane with ← and →, then pick it with v.")
            return
        lane = self.selected_lane()
        with self.showing_errors():
            self.session.pick(lane.index)
            self.redraw()
            self.show_message(f"You picked {self.selected_lane().name}.")

    def _apply_setup(self, setup: Setup | None) -> None:
        if setup:
            with self.showing_errors():
                self.session.apply_setup(setup)
                self.redraw()

    def action_ready_prompts(self) -> None:
        from ..dialogs.picker import Choice, PickerDialog

        def fill_prompt_box(prompt: str | None) -> None:
            if prompt is not None:
                self.prompt.set_text(prompt)
                self.action_type_prompt(False)

        choices = [Choice(text, one_line(text) or "The spoken question") for text in self._ready_prompts()]
        self.app.push_screen(PickerDialog("Ready prompts", choices), fill_prompt_box)

    def action_lanes(self) -> None:
        from ..dialogs.lanes import LanePicker

        self.app.push_screen(LanePicker(self.session.setup), self._apply_setup)

    def action_settings(self) -> None:
        from ..dialogs.settings import SettingsForm

        self.app.push_screen(SettingsForm(self.session.setup), self._apply_setup)

    def action_attach(self) -> None:
        from ..dialogs.files import attach_dialog

        self.app.push_screen(attach_dialog(self.session.setup), self._apply_setup)

    def action_save_race(self) -> None:
        from ..dialogs.files import save_race_dialog

        setup, run = self.session.setup, self.session.run
        if run and len(setup.prompts) <= 1 and not setup.source:
            setup = setup.replace(prompts=(run.header.prompt,))
        self.app.push_screen(save_race_dialog(setup), lambda text: self.show_message(text) if text else None)

    def action_history(self) -> None:
        from ..dialogs.history import HistoryDialog
        from .replay import replay_screen

        def replay(path: Path | None) -> None:
            if path:
                with self.showing_errors():
                    self.app.push_screen(replay_screen(path))

        run = self.session.run
        self.app.push_screen(HistoryDialog(being_written=run.path if run and run.running else None), replay)


def _extras(setup: Setup) -> str:
    """Describes what is sent along with the prompt's text."""
    settings = setup.settings
    parts = [f"+ {one_line(file.name)}" for file in setup.files]
    if settings.system:
        parts.append("system prompt")
    if settings.tools:
        parts.append("tools")
    if (rounds := setup.rounds or (len(setup.prompts) if setup.workload.prompt_per_round else 1)) > 1:
        parts.append(f"{rounds} rounds")
    return " · ".join(parts)
