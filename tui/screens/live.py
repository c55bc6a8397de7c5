"""The dashboard proper: races started from the prompt box."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.timer import Timer
from textual.widgets import Label

from ...common.errors import InputError
from ...common.text import one_line, seconds
from ...providers.request import Attachment
from ...race.config.defaults import READY_PROMPTS
from ...race.config.setup import SPOKEN, Setup
from ...race.runs.playback import Playback
from ...render.view import View
from ..audio_devices import Microphone
from ..keys import RECORDING_HINTS, TYPING_HINTS, board_hints
from ..live_session import LiveSession
from ..replay_session import LINGER_S
from ..widgets.prompt_box import PromptBox
from .race import EXPORT_KEY, HELP_KEY, LANE_KEYS, VIEW_KEYS, RaceScreen

_RACE_KEYS = [
    Binding("enter", "write(False)", "Type a new prompt", priority=True),
    Binding("f", "write(True)", "Follow up on each lane's answer", priority=True),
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
_COMMAND_LETTERS = {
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
        self._shown_around: object = None
        self.prompt = PromptBox()
        self._sign, self._extras = Label(id="prompt-sign"), Label(id="prompt-extras", markup=False)
        self._prompt_row = Horizontal(self._sign, self.prompt, self._extras, id="prompt-row")

    def compose(self) -> ComposeResult:
        yield self.board
        yield self._prompt_row
        yield self.hints

    def on_mount(self) -> None:
        loop = asyncio.get_running_loop()

        def wake() -> None:
            # While a race is on, frames come by themselves. The loop may have closed on the way out.
            if not self.session.moving:
                with contextlib.suppress(RuntimeError):
                    loop.call_soon_threadsafe(self.call_later, self.redraw)

        self.session.on_news = wake
        if self._start:
            self.action_next_prompt()
        else:
            self.prompt.offer(self.session.setup.prompts[0] if self.session.setup.prompts else "")
            self.set_focus(self.prompt)

    def to_export(self) -> Playback:
        return self.session.playback()

    @property
    def _typing(self) -> bool:
        return self.focused is self.prompt

    def before_input(self, event: events.Event) -> None:
        """Text that is no command starts a prompt, so a user who just types is understood."""
        is_text = not isinstance(event, events.Key) or (
            event.is_printable and event.key not in _COMMAND_LETTERS
        )
        if is_text and not (self._typing or self.options.present or self._microphone):
            self.action_write(self._following_up)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (action == "write" and self._typing)

    def on_descendant_focus(self) -> None:
        self.redraw()

    def show_controls(self, view: View) -> None:
        racing, run = self.session.moving, self.session.run
        if self._was_racing and not racing:
            self._race_ended()
        self._was_racing = racing
        if self._microphone:
            view.badges.append(f"● recording {seconds(self._microphone.seconds)}")
            view.animated = True
        busy = RECORDING_HINTS if self._microphone else TYPING_HINTS if self._typing else None
        self.hints.show(busy or board_hints(view, self.session.hears))
        around = (self.options.present, self._typing, self._following_up, self.session.setup, run is None)
        if around != self._shown_around:
            self._shown_around = around
            self._prompt_row.display = self.hints.display = self._typing or not self.options.present
            self._sign.update("follow up ›" if self._following_up else "›")
            self._extras.update(_extras(self.session.setup))
            asking = "What next?" if self._following_up else "Ask every lane something"
            if SPOKEN in self.session.setup.prompts and not self._following_up:
                asking = "Press Enter to ask the spoken question, or type one"
            self.prompt.placeholder = asking if self._typing else "Press Enter to type a prompt"

    def _race_ended(self) -> None:
        run = self.session.run
        if run and run.save_error:
            self.tell(f"This run is not saved whole: {run.save_error}. You can still export it.", error=True)
        if self._exit_at_end:
            self.app.exit()
        elif self._looping:
            self._loop_timer = self.set_timer(LINGER_S, self.action_next_prompt)

    def _attempt(self, change: Callable[[], object]) -> bool:
        try:
            change()
        except InputError as error:
            self.tell(str(error), error=True)
            return False
        self.redraw()
        return True

    def _race(self, prompt: str, follow_up: bool = False, speech: Attachment | None = None) -> None:
        if self._loop_timer:
            self._loop_timer.stop()
        if self._attempt(lambda: self.session.race(prompt, follow_up, speech)):
            self._was_racing, self._following_up = True, False
            if prompt:
                self.prompt.remember(prompt)
            if self.prompt.text == prompt:
                self.prompt.clear()
            self.set_focus(self.board)

    def on_prompt_box_submitted(self, message: PromptBox.Submitted) -> None:
        if message.text.strip() or (SPOKEN in self.session.setup.prompts and not self._following_up):
            self._prompts_raced += (
                self.session.setup.prompts[:1] == (message.text,) and not self._prompts_raced
            )
            self._race(message.text, self._following_up)

    def action_submit(self) -> None:
        self.prompt.action_submit()

    def action_write(self, follow_up: bool) -> None:
        self._following_up = follow_up and self.session.run is not None
        self._prompt_row.display = True
        self.set_focus(self.prompt)
        self.redraw()

    def action_talk(self, follow_up: bool) -> None:
        """A terminal reports no key's release, so one press starts the recording and another sends it."""
        if self._microphone:
            follow_up, self._following_up = self._following_up, False
            self._race(SPOKEN, follow_up, self._stop_recording())
        elif not self.session.hears:
            self.tell("No lane here listens. Add a realtime, live or voice: lane with a.")
        else:
            self.stop_playing()
            self._attempt(lambda: self._start_recording(follow_up))
        self.redraw()

    def _start_recording(self, follow_up: bool) -> None:
        self._microphone = Microphone()
        self._following_up = follow_up and self.session.run is not None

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
            self.tell("The loop is stopped.")
        else:
            self.step_back()

    def action_again(self) -> None:
        self._attempt(self.session.race_again)

    def _ready_prompts(self) -> tuple[str, ...]:
        own = self.session.setup.prompts
        return own if len(own) > 1 or self._looping else tuple(dict.fromkeys([*own, *READY_PROMPTS]))

    def action_next_prompt(self) -> None:
        prompts = self._ready_prompts()
        self._prompts_raced += 1
        self._race(prompts[(self._prompts_raced - 1) % len(prompts)])

    def action_cancel_lane(self) -> None:
        if self.options.selected is None:
            self.tell("Choose the lane first, with ← and →.")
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
            self.tell(f"{first} a lane with ← and →, then pick it with v.")
            return
        lane = self.selected_lane()
        if self._attempt(lambda: self.session.pick(lane.index)):
            self.tell(f"You picked {self.selected_lane().name}.")

    def _change(self, setup: Setup | None) -> None:
        if setup:
            self._attempt(lambda: self.session.change(setup))

    def action_ready_prompts(self) -> None:
        from ..dialogs.picker import Choice, Choose

        def offer(prompt: str | None) -> None:
            if prompt is not None:
                self.prompt.offer(prompt)
                self.action_write(False)

        choices = [
            Choice(prompt, one_line(prompt) or "The spoken question") for prompt in self._ready_prompts()
        ]
        self.app.push_screen(Choose("Ready prompts", choices), offer)

    def action_lanes(self) -> None:
        from ..dialogs.lanes import LanePicker

        self.app.push_screen(LanePicker(self.session.setup), self._change)

    def action_settings(self) -> None:
        from ..dialogs.settings import SettingsForm

        self.app.push_screen(SettingsForm(self.session.setup), self._change)

    def action_attach(self) -> None:
        from ..dialogs.files import attach_dialog

        self.app.push_screen(attach_dialog(self.session.setup), self._change)

    def action_save_race(self) -> None:
        from ..dialogs.files import save_race_dialog

        setup, run = self.session.setup, self.session.run
        if run and len(setup.prompts) <= 1:
            setup = setup.but(prompts=(run.header.prompt,))
        self.app.push_screen(save_race_dialog(setup), lambda said: self.tell(said) if said else None)

    def action_history(self) -> None:
        from ..dialogs.history import History
        from .replay import replay_screen

        def replay(path: Path | None) -> None:
            if path:
                self._attempt(lambda: self.app.push_screen(replay_screen(path)))

        run = self.session.run
        self.app.push_screen(History(being_written=run.path if run and run.running else None), replay)


def _extras(setup: Setup) -> str:
    """What goes with the prompt besides its text."""
    settings = setup.settings
    parts = [f"+ {one_line(file.name)}" for file in setup.files]
    if settings.system:
        parts.append("system prompt")
    if settings.tools:
        parts.append("tools")
    if (rounds := setup.rounds or (len(setup.prompts) if setup.workload.prompt_per_round else 1)) > 1:
        parts.append(f"{rounds} rounds")
    return " · ".join(parts)
