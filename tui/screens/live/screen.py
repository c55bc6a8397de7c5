"""The main dashboard screen, where races are started from the prompt box."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import ClassVar

from textual import events, work
from textual.reactive import var
from textual.timer import Timer

from ....common.errors import InputError
from ....common.text import counted, seconds
from ....providers.request import Attachment
from ....race.config.cases.given import SPOKEN, GivenCases
from ....race.runs.playback import Playback
from ....render.layout import Slot
from ....render.view import View
from ... import keys
from ...audio_devices import Microphone
from ...live_session import CostlyRace, LiveSession
from ...replay_session import LOOP_PAUSE_S
from ...widgets.key_hints import Hint
from ...widgets.prompt_bar import PromptBar
from ...widgets.race_panels import CaseGrid
from ..race import RaceScreen
from . import hints
from .ready_prompts import ReadyPrompts
from .voting import Voting


class LiveScreen(RaceScreen):
    KEYS: ClassVar = keys.LIVE
    BINDINGS: ClassVar = keys.bindings_of(KEYS)

    commanding = var(False, init=False)
    """Plain keys are commands. Only Esc, Tab and the stage turn it on, so typing never starts a race."""

    def __init__(
        self, session: LiveSession, start: bool = False, exit_at_end: bool = False, loop: bool = False
    ) -> None:
        self.session, self.bar = session, PromptBar()
        super().__init__(session, self.bar)
        self.prompt = self.bar.box
        self.voting = Voting(self)
        self._ready = ReadyPrompts(session, self.prompt)
        self._microphone: Microphone | None = None
        self._start, self._exit_at_end, self._looping = start, exit_at_end, loop
        self._starting = self._was_racing = False
        self._loop_timer: Timer | None = None

    def on_mount(self) -> None:
        loop, cases = asyncio.get_running_loop(), self.session.setup.cases

        def wake() -> None:
            # During a race, frames are already scheduled. The loop may be closed if the app is exiting.
            if not self.session.moving:
                with contextlib.suppress(RuntimeError):
                    loop.call_soon_threadsafe(self.call_later, self.catch_up)

        self.session.on_update = wake
        if self._start:
            self.action_next_prompt()
            return
        if cases and cases.are_typed:
            self._ready.offer(0)
            self.prompt.select_all()  # Nobody asked for it, so typing replaces it.
        if self.options.stage and self.prompt.text:
            self._take_commands()
            self.show_message("Press n to race, b for a blind vote, or Enter to type.")
        else:
            self.action_type_prompt()

    def on_unmount(self) -> None:
        self._stop_recording()

    def playback_to_export(self) -> Playback:
        return self.session.playback()

    def update_controls(self, view: View) -> None:
        if self._was_racing and not self.session.moving:
            self._was_racing = False
            self.call_next(self._race_ended)
        if self._microphone:
            view.badges.append(f"● recording {seconds(self._microphone.seconds)}")
            view.animated = True
        if not view.tick:
            self.bar.setup, self.prompt.placeholder = self.session.setup, self._placeholder()
            self.bar.display = self.footer.display = self.typing or not self.options.stage
            self.show_hints(*self._hints(view), typing=not self.commanding)

    def _placeholder(self) -> str:
        if self.commanding:
            return "Keys are commands now. Press Enter to type."
        if self.bar.following_up:
            return "What next?"
        if not (asked := self._ready.meant_by("", following_up=False)):
            return "Ask every lane something"
        cases = "the next case" if self.options.vote else counted(len(asked.items), "case")
        waiting = "ask the spoken question" if asked.are_typed else f"race {cases}"
        return f"Press Enter to {waiting}, or type a prompt"

    def _hints(self, view: View) -> list[str | Hint]:
        if self._microphone:
            return hints.WHILE_RECORDING
        if self.typing and (self.prompt.text or self.bar.following_up):
            return hints.WHILE_TYPING
        if viewing := self.viewing_hints(view):
            return viewing
        if self.session.moving:
            return hints.while_racing(view, self.commanding)
        shows_chart = Slot("chart") in self.board.panels
        return hints.between_races(self.session, view, self.commanding, shows_chart)

    def on_text_area_changed(self) -> None:
        self.show_hints(*self._hints(self.view), typing=not self.commanding)

    @property
    def typing(self) -> bool:
        return self.focused is self.prompt

    def watch_commanding(self) -> None:
        self.catch_up()

    def action_type_prompt(self, follow_up: bool = False) -> None:
        self.bar.following_up = follow_up and self.view.run is not None
        self.bar.display, self.commanding = True, False
        self.set_focus(self.prompt, scroll_visible=False)

    def _take_commands(self) -> None:
        self.bar.following_up, self.commanding = False, True
        if self.typing or not self.focused:
            self.focus_panel(None if self.options.selected is None else Slot("pane", self.options.selected))

    def rest_keys(self) -> None:
        """Gives the keys back to the prompt or, on stage, to the board."""
        (self._take_commands if self.options.stage else self.action_type_prompt)()

    def _is_command(self, key: str) -> bool:
        """Whether a printable key is meant for the board."""
        no_draft = not self.prompt.text
        if key == "space" and (self._microphone or (self.session.accepts_speech and no_draft)):
            return True
        if key.isdigit() and self.voting.is_open and no_draft:
            return True
        bound = any(key in each.names for each in keys.every_key(self.KEYS)) and not key.isdigit()
        return self.commanding and not self.typing and (bound or self.options.stage)

    def preview_input(self, event: events.Key | events.Paste) -> None:
        if isinstance(event, events.Key) and (not event.is_printable or event.key.startswith("alt+")):
            return
        if isinstance(event, events.Key) and self._is_command(event.key):
            if self.typing:  # The prompt would take it for text.
                self.focus_panel(None)
        elif not self.typing:
            self.action_type_prompt(self.bar.following_up)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # Enter belongs to the prompt and the grid while they have the focus.
        if (action, parameters) == ("type_prompt", (False,)):
            return not (self.typing or isinstance(self.focused, CaseGrid))
        return super().check_action(action, parameters)

    def on_descendant_focus(self) -> None:
        if self.typing:
            self.commanding = False

    def race(
        self, asked: GivenCases | None, follow_up: bool = False, speech: Attachment | None = None
    ) -> None:
        """With nothing asked, the last race is run again."""
        if not self._starting:
            self._starting = True
            in_box = asked and asked == self._ready.meant_by(self.prompt.text, follow_up)
            if draft := self.prompt.text if in_box else "":
                self.prompt.clear()
            self.rest_keys()
            self._race(asked, follow_up, speech, draft)

    @work
    async def _race(
        self, asked: GivenCases | None, follow_up: bool, speech: Attachment | None, draft: str
    ) -> None:
        """`draft` was taken out of the prompt box, and goes back if the race cannot start."""
        try:
            await (self.session.race(asked, follow_up, speech) if asked else self.session.race_again())
        except (InputError, CostlyRace) as refusal:
            if draft:
                self.prompt.set_text(draft + self.prompt.text)
                self.action_type_prompt(follow_up)
            if isinstance(refusal, CostlyRace):
                self._ask_about_cost(str(refusal), lambda: self.race(asked, follow_up, speech))
            else:
                self.show_message(str(refusal), error=True)
        else:
            self._race_began(asked)
        self._starting = False

    def _ask_about_cost(self, cost: str, start: Callable[[], None]) -> None:
        from ...dialogs.confirm import ConfirmDialog

        def answered(agreed: bool | None) -> None:
            if agreed:
                self.session.agreed_to = self.session.setup
                start()

        advice = "A budget, in the settings, sets a limit and skips this question."
        self.app.push_screen(ConfirmDialog("Start this race?", f"{cost}\n\n{advice}", "start"), answered)

    def _race_began(self, asked: GivenCases | None) -> None:
        if asked:
            self._ready.note_raced(asked)
            self.prompt.add_to_history(asked.prompts[0])
        self._was_racing = True
        if self._loop_timer:
            self._loop_timer.stop()
        self.voting.hide_again()
        self.change(round=None, selected=self.options.selected if self.options.zoomed else None, closing="")

    def _race_ended(self) -> None:
        if not self.options.stage:
            self.commanding = False
            if self.focused is self.board:
                self.rest_keys()
        run = self.session.run
        if run and run.save_error:
            message = f"This run is not saved whole: {run.save_error}. You can still export it."
            self.show_message(message, error=True)
        if self._exit_at_end:
            self.app.exit()
        elif self._looping:
            self._loop_timer = self.set_timer(LOOP_PAUSE_S, self.action_next_prompt)

    def action_submit(self) -> None:
        if asked := self._ready.meant_by(self.prompt.text, self.bar.following_up):
            self.race(asked, self.bar.following_up)

    def action_next_panel(self, step: int) -> None:
        self.commanding = True
        super().action_next_panel(step)

    def action_present(self) -> None:
        super().action_present()
        self.rest_keys()

    def action_back(self) -> None:
        drafting = self.typing and (self.prompt.text or self.bar.following_up or self.options.stage)
        if self._stop_recording():
            self.bar.following_up = False
            self.catch_up()
        elif drafting:
            self._take_commands()
        elif self.step_back(all_the_way=False):
            if not self.commanding:
                self.rest_keys()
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
            self._take_commands()

    def action_again(self) -> None:
        self.race(None)

    def action_next_prompt(self) -> None:
        self.race(self._ready.next(only_own=self._looping))

    def action_ready_prompts(self) -> None:
        from ...dialogs.picker import Choice, PickerDialog

        def fill_prompt_box(position: str | None) -> None:
            if position is not None:
                self._ready.offer(int(position))
                self.action_type_prompt()

        choices = [Choice(str(position), title) for position, title in enumerate(self._ready.titles())]
        self.app.push_screen(PickerDialog("Ready prompts", choices), fill_prompt_box)

    def action_cancel_lane(self) -> None:
        if self.options.selected is None:
            self.show_message("Choose the lane first, with ← and →.")
        else:
            self.session.cancel(self.selected_lane().index)

    def action_talk(self, follow_up: bool) -> None:
        """Starts recording, or stops and sends it. Terminals report no key release, so this is a toggle."""
        if self._microphone:
            self.race(SPOKEN, self.bar.following_up, self._stop_recording())
        elif not self.session.accepts_speech:
            self.show_message("No lane here listens. Add a realtime, live or voice: lane with ctrl+l.")
        else:
            self.stop_playing()
            with self.showing_errors():
                self._microphone = Microphone()
                self.bar.following_up |= follow_up and self.view.run is not None
        self.catch_up()

    def _stop_recording(self) -> Attachment | None:
        microphone, self._microphone = self._microphone, None
        return microphone and microphone.stop()

    def action_blind(self) -> None:
        self.voting.toggle()

    def action_vote(self, position: int | None = None) -> None:
        """Without a position, the vote is for the selected lane."""
        self.voting.pick(self.options.selected if position is None else position)

    def action_edit(self, part: str) -> None:
        from .set_up import edit

        edit(self, part)

    def action_save_race(self) -> None:
        from .set_up import save_race

        save_race(self)

    def action_history(self) -> None:
        from .set_up import browse_history

        browse_history(self)
