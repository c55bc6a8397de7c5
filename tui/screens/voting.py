"""The part of the live screen that holds a blind vote."""

import random
from collections import Counter
from dataclasses import replace

from textual.timer import Timer

from ...render.view import Vote, lane_names
from .prompting import Prompting

REVEAL_S_PER_LANE = 0.8
_LONGEST_REVEAL_S = 4
_STEP_S = 0.05


class Voting(Prompting):
    _revealing: Timer | None = None

    @property
    def vote_is_open(self) -> bool:
        return self.options.blind and self.view.finished and not self._revealing

    def is_command(self, key: str) -> bool:
        return (key.isdigit() and self.vote_is_open and not self.prompt.text) or super().is_command(key)

    def race_began(self) -> None:
        if self.options.vote:
            self._hide(self.options.vote.tally)
        super().race_began()

    def end_vote(self) -> None:
        self._stop_revealing()
        self.change(vote=None, selected=None, zoomed=False)

    def action_blind(self) -> None:
        """Hides the lanes, then reveals them without a vote, then ends the vote."""
        if not self.options.vote:
            self._hide(Counter())
        elif self.options.blind and not self._revealing:
            self._reveal()
        else:
            self.end_vote()

    def action_vote_for_selected(self) -> None:
        if self.options.selected is None:
            self.show_message("Press the number of the best answer, or choose it with ← and → first.")
        else:
            self.action_vote(self.options.selected)

    def action_vote(self, position: int) -> None:
        vote, run = self.options.vote, self.session.run
        if not (vote and self.vote_is_open):
            self.show_message("A vote needs hidden lanes and a finished race. F4 hides the lanes.")
        elif run and position < len(vote.order):
            self.session.pick(vote.order[position])
            tally = vote.tally + Counter([lane_names(run.header.lanes)[vote.order[position]]])
            self.change(vote=replace(vote, tally=tally), selected=None, zoomed=False)
            self._reveal()

    def _hide(self, tally: Counter[str]) -> None:
        self._stop_revealing()
        lanes = len(self.session.view().lanes)
        vote = Vote(random.sample(range(lanes), lanes), tally=tally)
        self.change(vote=vote, selected=None, zoomed=False, large_chart=False, round=None, tint="off")

    def _reveal(self) -> None:
        steps = min(REVEAL_S_PER_LANE * len(self.view.lanes), _LONGEST_REVEAL_S) / _STEP_S

        def step() -> None:
            if (vote := self.options.vote) and self._revealing:
                self.change(vote=replace(vote, revealed=min(vote.revealed + 1 / steps, 1)))
            if not self.options.blind:
                self._stop_revealing()

        self._revealing = self.set_interval(_STEP_S, step)
        self.rest()

    def _stop_revealing(self) -> None:
        if self._revealing:
            self._revealing.stop()
        self._revealing = None
