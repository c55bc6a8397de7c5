"""Where the live screen's plain keys go: into the prompt, or to the board as commands."""

from ....render.layout import Slot
from ...widgets.prompt_bar import PromptBar
from ..race import RaceScreen


class Keyboard:
    def __init__(self, screen: RaceScreen, bar: PromptBar) -> None:
        self._screen, self._bar = screen, bar
        self._commanding = False

    @property
    def commanding(self) -> bool:
        """Plain keys are commands. Only Esc, Tab and the stage turn it on, so typing never starts a race."""
        return self._commanding

    @commanding.setter
    def commanding(self, commanding: bool) -> None:
        if commanding != self._commanding:
            self._commanding = commanding
            self._screen.catch_up()

    @property
    def typing(self) -> bool:
        return self._screen.focused is self._bar.box

    def to_prompt(self, follow_up: bool = False) -> None:
        self._bar.following_up = follow_up and self._screen.view.run is not None
        self._bar.display, self.commanding = True, False
        self._screen.set_focus(self._bar.box, scroll_visible=False)

    def to_board(self) -> None:
        self._bar.following_up, self.commanding = False, True
        if self.typing or not self._screen.focused:
            selected = self._screen.options.selected
            self._screen.focus_panel(None if selected is None else Slot("pane", selected))

    def rest(self) -> None:
        """Gives the keys back to the prompt or, on stage, to the board."""
        if self._screen.options.stage:
            self.to_board()
        else:
            self.to_prompt()
