"""A blind vote: hiding the lanes, taking the pick, and revealing their names."""

import random
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from textual.timer import Timer

from ....common.text import counted, listed
from ....render.view import Vote, lane_names

if TYPE_CHECKING:
    from .screen import LiveScreen

REVEAL_S_PER_LANE = 0.8
_LONGEST_REVEAL_S = 4
_STEP_S = 0.05


def summed_up(tally: Counter[str], names: list[str]) -> str:
    first, *rest = sorted(names, key=lambda name: -tally[name])
    scores = [f"{tally[name]} for {name}" for name in (first, *rest)]
    if rest and tally[rest[0]] == tally[first]:
        return f"The blind vote is a tie: {listed(scores, len(names))}."
    against = f" to {listed(scores[1:], len(names))}" if rest else ""
    return f"{first} won the blind vote, with {counted(tally[first], 'vote')}{against}."


class Voting:
    def __init__(self, screen: "LiveScreen") -> None:
        self._screen = screen
        self._revealing: Timer | None = None

    @property
    def is_open(self) -> bool:
        return self._screen.options.blind and self._screen.view.finished and not self._revealing

    def toggle(self) -> None:
        """Hides the lanes, then reveals them without a vote, then ends the vote."""
        if not self._screen.options.vote:
            self._hide(Counter())
        elif self._screen.options.blind and not self._revealing:
            self._reveal()
        else:
            self.end()

    def hide_again(self) -> None:
        """Shuffles the lanes for the next race of a vote, and keeps the tally."""
        if vote := self._screen.options.vote:
            self._hide(vote.tally)

    def pick(self, position: int | None) -> None:
        vote, run = self._screen.options.vote, self._screen.session.run
        if position is None:
            self._screen.show_message("Press the number of the best answer, or choose it with ← and → first.")
        elif not (vote and self.is_open):
            self._screen.show_message("A vote needs hidden lanes and a finished race. F4 hides the lanes.")
        elif run and position < len(vote.order):
            self._screen.session.pick(vote.order[position])
            names = lane_names(run.header.lanes)
            tally = vote.tally + Counter([names[vote.order[position]]])
            self._screen.session.last_vote = summed_up(tally, names)
            self._screen.change(vote=replace(vote, tally=tally), selected=None, zoomed=False)
            self._reveal()

    def end(self) -> None:
        self._stop_revealing()
        vote = self._screen.options.vote
        closing = self._screen.session.last_vote if vote and vote.tally else ""
        self._screen.change(vote=None, closing=closing, selected=None, zoomed=False)

    def _hide(self, tally: Counter[str]) -> None:
        self._stop_revealing()
        lanes = len(self._screen.session.view().lanes)
        vote = Vote(random.sample(range(lanes), lanes), tally=tally)
        self._screen.change(vote=vote, selected=None, zoomed=False, large_chart=False, round=None, tint="off")

    def _reveal(self) -> None:
        screen = self._screen
        steps = min(REVEAL_S_PER_LANE * len(screen.view.lanes), _LONGEST_REVEAL_S) / _STEP_S

        def step() -> None:
            if (vote := screen.options.vote) and self._revealing:
                screen.change(vote=replace(vote, revealed=min(vote.revealed + 1 / steps, 1)))
            if not screen.options.blind:
                self._stop_revealing()

        self._revealing = screen.set_interval(_STEP_S, step)
        screen.rest_keys()

    def _stop_revealing(self) -> None:
        if self._revealing:
            self._revealing.stop()
        self._revealing = None
