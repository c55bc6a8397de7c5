"""The row in which prompts are typed, with what is sent along with them."""

import asyncio

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.reactive import var
from textual.widgets import Label

from ...common.text import counted, one_line
from ...race.config.setup import Setup
from ...race.history import list_runs
from .text_box import TextBox

# With no text to move through, the arrows are left to the board. The page keys always are.
_MOVES = ("cursor_left", "cursor_right", "cursor_line_start", "cursor_line_end")


class PromptBox(TextBox):
    def __init__(self) -> None:
        super().__init__()
        self._steps_back = 0
        self._draft = ""
        self._typed: list[str] = []
        self._saved: list[str] | None = None

    def add_to_history(self, prompt: str) -> None:
        self._typed.insert(0, prompt)
        self._steps_back = 0

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not action.startswith("cursor_page") and bool(self.text or action not in _MOVES)

    async def leave(self, step: int) -> None:
        """Recalls an earlier prompt, or a later one."""
        if self._steps_back == 0:
            self._draft = self.text
        if self._saved is None:
            self._saved = [run.prompt for run in await asyncio.to_thread(list_runs) if not run.load]
        prompts = [self._draft, *dict.fromkeys(filter(None, [*self._typed, *self._saved]))]
        if 0 <= self._steps_back - step < len(prompts):
            self._steps_back -= step
            self.set_text(prompts[self._steps_back])


class PromptBar(Horizontal):
    following_up = var(False, init=False)
    setup = var(Setup(), init=False)

    def __init__(self) -> None:
        super().__init__()
        self.box = PromptBox()
        self._sign, self._extras = Label("›", id="prompt-sign"), Label(id="prompt-extras", markup=False)

    def compose(self) -> ComposeResult:
        yield from (self._sign, self.box, self._extras)

    def watch_following_up(self, following_up: bool) -> None:
        self._sign.update("follow up ›" if following_up else "›")

    def watch_setup(self, setup: Setup) -> None:
        settings, rounds = setup.settings, setup.rounds or 1
        sent = {"system prompt": settings.system, "tools": settings.tools, "JSON": settings.json_output}
        parts = [f"+ {one_line(file.name)}" for file in setup.files]
        parts += [name for name, value in sent.items() if value]
        if setup.cases and len(setup.cases.items) > 1 and not setup.cases.are_typed:
            cases, every_turn = setup.cases.items, setup.workload.every_turn
            # It counts as the scores do.
            turns = sum(len(case.turns) if case.scripted or every_turn else 1 for case in cases)
            parts.append(counted(turns, "case" if turns == len(cases) else "question"))
        if rounds > 1:
            parts.append(f"{rounds:,} rounds")
        self._extras.update(" · ".join(parts))
