"""The part of the live screen that takes prompts, and tells typing from commands."""

from textual import events, work
from textual.app import ComposeResult
from textual.reactive import var

from ...providers.request import Attachment
from ...render.layout import Slot
from ..keys import every_key
from ..live_session import LiveSession
from ..widgets.prompt_bar import PromptBar
from ..widgets.race_panels import CaseGrid
from .race import RaceScreen


class Prompting(RaceScreen):
    commanding = var(False, init=False)
    """Plain keys are commands. Only Esc, Tab and the stage turn it on, so that typing never starts a race."""

    def __init__(self, session: LiveSession) -> None:
        super().__init__(session)
        self.session = session
        self.bar = PromptBar()
        self.prompt = self.bar.box
        self._starting = False

    def compose(self) -> ComposeResult:
        yield from (self.board, self.bar, self.footer)

    @property
    def typing(self) -> bool:
        return self.focused is self.prompt

    def is_command(self, key: str) -> bool:
        """Whether a printable key is meant for the board."""
        bound = any(key in each.names for each in every_key(self.KEYS)) and not key.isdigit()
        return self.commanding and not self.typing and (bound or self.options.present)

    def preview_input(self, event: events.Key | events.Paste) -> None:
        if isinstance(event, events.Key) and (not event.is_printable or event.key.startswith("alt+")):
            return
        if isinstance(event, events.Key) and self.is_command(event.key):
            if self.typing:  # The prompt would take it for text.
                self.focus_panel(None)
        elif not self.typing:
            self.action_type_prompt(self.bar.following_up)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # Enter belongs to the prompt and the grid while they have the focus.
        if (action, parameters) == ("type_prompt", (False,)):
            return not (self.typing or isinstance(self.focused, CaseGrid))
        return super().check_action(action, parameters)

    def watch_commanding(self) -> None:
        self.catch_up()

    def on_descendant_focus(self) -> None:
        self.commanding &= not self.typing

    def leave_prompt(self) -> None:
        self.bar.following_up, self.commanding = False, True
        if self.typing or not self.focused:
            selected = self.options.selected
            self.focus_panel(None if selected is None else Slot("pane", selected))

    def rest(self) -> None:
        """Gives the keys back to the prompt or, on stage, to the board."""
        if self.options.present:
            self.leave_prompt()
        else:
            self.action_type_prompt(False)

    def action_type_prompt(self, follow_up: bool) -> None:
        self.bar.following_up = follow_up and self.view.run is not None
        self.bar.display, self.commanding = True, False
        self.set_focus(self.prompt, scroll_visible=False)

    def action_next_panel(self, step: int) -> None:
        self.commanding = True
        super().action_next_panel(step)

    def action_present(self) -> None:
        super().action_present()
        self.rest()

    def race_began(self) -> None:
        self.change(round=None, selected=self.options.selected if self.options.zoomed else None)

    def race(self, prompt: str | None, follow_up: bool = False, speech: Attachment | None = None) -> None:
        """Without a prompt, the last race is run again."""
        if not self._starting:
            self._starting, typed = True, self.prompt.text == prompt
            if typed:
                self.prompt.clear()
            self.rest()
            self._race(prompt, follow_up, speech, typed)

    @work
    async def _race(
        self, prompt: str | None, follow_up: bool, speech: Attachment | None, typed: bool
    ) -> None:
        session, began = self.session, False
        with self.showing_errors():
            await (session.race_again() if prompt is None else session.race(prompt, follow_up, speech))
            began = True
        self._starting = False
        if began:
            self.race_began()
            self.catch_up()
            if prompt:
                self.prompt.add_to_history(prompt)
        elif prompt and typed:
            self.prompt.set_text(prompt + self.prompt.text)
            self.action_type_prompt(follow_up)
