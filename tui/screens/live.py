"""The main dashboard screen, where races are started from the prompt box."""

import asyncio
import contextlib
from typing import ClassVar

from textual.binding import BindingType
from textual.timer import Timer

from ...common.text import counted, one_line, seconds
from ...race.config.defaults import READY_PROMPTS
from ...race.config.setup import SPOKEN
from ...race.runs.playback import Playback
from ...render.layout import Slot
from ...render.view import View
from .. import keys
from ..live_session import LiveSession
from ..replay_session import LOOP_PAUSE_S
from ..widgets.key_hints import Hint
from ..widgets.text_box import TextBox
from .setting_up import SettingUp
from .talking import Talking

_RACE, _COMMANDS = Hint("enter", "race", "submit"), Hint("esc", "commands", "back")


class LiveScreen(SettingUp, Talking):
    KEYS: ClassVar = keys.LIVE
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings_of(KEYS)

    def __init__(
        self, session: LiveSession, start: bool = False, exit_at_end: bool = False, loop: bool = False
    ) -> None:
        super().__init__(session)
        self._start, self._exit_at_end, self._looping = start, exit_at_end, loop
        self._was_racing = False
        self._prompts_raced = 0
        self._loop_timer: Timer | None = None

    def on_mount(self) -> None:
        loop, setup = asyncio.get_running_loop(), self.session.setup

        def wake() -> None:
            # During a race, frames are already scheduled. The loop may be closed if the app is exiting.
            if not self.session.moving:
                with contextlib.suppress(RuntimeError):
                    loop.call_soon_threadsafe(self.call_later, self.catch_up)

        self.session.on_update = wake
        if self._start:
            self.action_next_prompt()
        else:
            self.prompt.set_text(setup.prompts[0] if setup.prompts and not setup.source else "")
            if self.options.present and self.prompt.text:
                self.leave_prompt()
                self.show_message("Press n to race, b for a blind vote, or Enter to type.")
            else:
                self.action_type_prompt(False)

    def playback_to_export(self) -> Playback:
        return self.session.playback()

    def update_controls(self, view: View) -> None:
        if self._was_racing and not self.session.moving:
            self._was_racing = False
            self.call_next(self._race_ended)
        if self.microphone:
            view.badges.append(f"● recording {seconds(self.microphone.seconds)}")
            view.animated = True
        if not view.tick:
            self.bar.setup, self.prompt.placeholder = self.session.setup, self._placeholder()
            self.bar.display = self.footer.display = self.typing or not self.options.present
            self.show_hints(*self._hints(view), typing=not self.commanding)

    def _placeholder(self) -> str:
        setup = self.session.setup
        if self.commanding:
            return "Keys are commands now. Press Enter to type."
        if self.bar.following_up:
            return "What next?"
        if self._prompt_for_enter is None:
            return "Ask every lane something"
        waiting = f"race {counted(len(setup.prompts), 'case')}" if setup.source else "ask the spoken question"
        return f"Press Enter to {waiting}, or type a prompt"

    @property
    def _prompt_for_enter(self) -> str | None:
        """What an empty prompt stands for: cases that have not been raced yet, or the spoken question."""
        setup = self.session.setup
        if self.bar.following_up:
            return None
        if setup.source:
            return None if self.session.has_raced_setup else setup.prompts[0]
        return SPOKEN if SPOKEN in setup.prompts else None

    def _hints(self, view: View) -> list[str | Hint]:
        if self.microphone:
            return [Hint("space", "send", "talk(False)"), Hint("esc", "discard", "back")]
        if self.typing and (self.prompt.text or self.bar.following_up):
            return [_RACE, _COMMANDS, Hint("^j", "new line", ""), Hint("↑", "earlier prompts", "")]
        if viewing := self.viewing_hints(view):
            return viewing
        selected, talk = self.options.selected is not None, ["talk"] * self.session.accepts_speech
        lane = ["zoom", "details", "copy"] if selected else ["lane"]
        rounds = ["round"] * (view.planned_rounds > 1 and not self.options.vote)
        if self.session.moving:
            viewing = ["time axis", "tint", "chart"] if self.commanding else ["commands"]
            return [Hint("esc", "cancel", "back"), *["cancel lane"] * selected, *lane, *rounds, *viewing]
        first = "prompt" if self.commanding else _COMMANDS
        if view.run is None:
            return [first, *talk, "lanes", "settings", "ready prompts", "history", "quit"]
        if view.blind:
            return [Hint(f"1–{min(len(view.lanes), 9)}", "vote", ""), "reveal", *lane]
        listen = ["listen"] * any(each.trace.speech for each in view.lanes)
        racing = [first, *talk, *listen, *rounds, *lane * selected, "again", "follow up"]
        chart = ["chart"] * (Slot("chart") not in self.board.panels and self.commanding)
        return [*racing, *chart, "lanes", "settings", "export", "present", "history", "quit"]

    def on_text_area_changed(self) -> None:
        self.show_hints(*self._hints(self.view), typing=not self.commanding)

    def race_began(self) -> None:
        self._was_racing = True
        if self._loop_timer:
            self._loop_timer.stop()
        super().race_began()

    def _race_ended(self) -> None:
        if not self.options.present:
            self.commanding = False
            if self.focused is self.board:
                self.rest()
        run = self.session.run
        if run and run.save_error:
            message = f"This run is not saved whole: {run.save_error}. You can still export it."
            self.show_message(message, error=True)
        if self._exit_at_end:
            self.app.exit()
        elif self._looping:
            self._loop_timer = self.set_timer(LOOP_PAUSE_S, self.action_next_prompt)

    def on_text_box_submitted(self, message: TextBox.Submitted) -> None:
        if (prompt := message.text if message.text.strip() else self._prompt_for_enter) is not None:
            if not self._prompts_raced and self.session.setup.prompts[:1] == (prompt,):
                self._prompts_raced = 1
            self.race(prompt, self.bar.following_up)

    def action_submit(self) -> None:
        self.prompt.action_submit()

    def action_back(self) -> None:
        drafting = self.typing and (self.prompt.text or self.bar.following_up or self.options.present)
        if self.stop_recording():
            self.bar.following_up = False
            self.catch_up()
        elif drafting:
            self.leave_prompt()
        elif self.step_back(all_the_way=False):
            if not self.commanding:
                self.rest()
        elif self.session.moving:
            self._looping = False
            self.session.cancel()
        elif self._looping and self._loop_timer:
            self._looping = False
            self._loop_timer.stop()
            self.show_message("The loop is stopped.")
        elif self.commanding:
            self.step_back()
        else:
            self.leave_prompt()

    def action_again(self) -> None:
        self.race(None)

    def _ready_prompts(self) -> tuple[str, ...]:
        configured = self.session.setup.prompts
        if len(configured) > 1 or self._looping:
            return configured
        return tuple(dict.fromkeys([*configured, *READY_PROMPTS]))

    def action_next_prompt(self) -> None:
        prompts = self._ready_prompts()
        self._prompts_raced += 1
        self.race(prompts[(self._prompts_raced - 1) % len(prompts)])

    def action_ready_prompts(self) -> None:
        from ..dialogs.picker import Choice, PickerDialog

        def fill_prompt_box(prompt: str | None) -> None:
            if prompt is not None:
                self.prompt.set_text(prompt)
                self.action_type_prompt(False)

        choices = [Choice(text, one_line(text) or "The spoken question") for text in self._ready_prompts()]
        self.app.push_screen(PickerDialog("Ready prompts", choices), fill_prompt_box)

    def action_cancel_lane(self) -> None:
        if self.options.selected is None:
            self.show_message("Choose the lane first, with ← and →.")
        else:
            self.session.cancel(self.selected_lane().index)
