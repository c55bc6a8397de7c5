"""The prompts that can be raced without typing. Each goes by its position, since two may read the same."""

from ....common.text import one_line
from ....race.config.cases.given import SPOKEN, GivenCases, typed
from ....race.config.defaults import READY_PROMPTS
from ...live_session import LiveSession
from ...widgets.text_box import TextBox


class ReadyPrompts:
    def __init__(self, session: LiveSession, box: TextBox) -> None:
        self._session, self._box = session, box
        self._raced = self._voted = 0
        self._offered: tuple[str, GivenCases] | None = None
        """What was put in the box, and what it stands for while it is not edited."""

    @property
    def _own(self) -> GivenCases | None:
        return self._session.setup.cases

    def _prompts(self, only_own: bool = False) -> tuple[str, ...]:
        own = self._own.prompts if self._own else ()
        return own if len(own) > 1 or (own and only_own) else tuple(dict.fromkeys([*own, *READY_PROMPTS]))

    def _at(self, position: int) -> GivenCases:
        if self._own and position < len(self._own.items):
            return self._own.only(position)
        return typed(self._prompts()[position])

    def titles(self) -> list[str]:
        titles = [one_line(prompt) or "The spoken question" for prompt in self._prompts()]
        if self._own and not self._own.are_typed:
            for position in range(len(self._own.items)):
                titles[position] = f"{one_line(self._own.name(position), 40)}: {titles[position]}"
        return titles

    def offer(self, position: int) -> None:
        """Puts a prompt in the box, for Enter to race."""
        asked = self._at(position)
        self._box.set_text(asked.prompts[0])
        self._offered = self._box.text, asked

    @property
    def _next_to_vote_on(self) -> GivenCases | None:
        """A vote takes cases one at a time, so that it can ask after each."""
        own = self._own
        is_voting = self._session.options.vote and own and not own.are_typed and len(own.items) > 1
        return own.only(self._voted % len(own.items)) if own and is_voting else None

    def next(self, only_own: bool) -> GivenCases:
        if case := self._next_to_vote_on:
            return case
        position = self._raced % len(self._prompts(only_own))
        self._raced += 1
        return self._own.opening if self._own and position == 0 else self._at(position)

    def meant_by(self, text: str, following_up: bool) -> GivenCases | None:
        """What Enter races with this text in the box. An empty box may stand for cases, or for speech."""
        if self._offered and text == self._offered[0] and not following_up:
            return self._offered[1]
        if text.strip():
            return typed(text)
        if following_up or not self._own:
            return None
        if self._own.are_typed:
            return SPOKEN if self._own == SPOKEN else None
        return self._next_to_vote_on or (None if self._session.has_raced_setup else self._own)

    def note_raced(self, asked: GivenCases) -> None:
        self._voted += asked == self._next_to_vote_on
        if self._offered and self._offered[1] == asked:
            self._offered = None
        if not self._raced and self._own and asked == self._own.opening:
            self._raced = 1
