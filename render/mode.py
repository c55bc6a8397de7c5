"""The modes of a race's board: which parts a frame is made of."""

from typing import NamedTuple


class Mode(NamedTuple):
    """Parts are combined here, so that a panel asks only whether its own is wanted."""

    stage: bool = False
    """For an audience: the prompt is a headline, only the track gives places, and there is no small print."""
    charts: bool = True
    """The charts and the standings, under the panes."""
    large_figures: bool = False
    """A thick track, and block digits in the panes."""
    words: bool = True
    """What was asked and answered. Without it, a pane holds only its figures."""

    def numbers_only(self) -> "Mode":
        return self._replace(words=False)

    def for_vote(self) -> "Mode":
        """The answers are what is judged, so they get the room."""
        return self._replace(charts=False, large_figures=False)


DASHBOARD = Mode()
STAGE = Mode(stage=True, charts=False, large_figures=True)
