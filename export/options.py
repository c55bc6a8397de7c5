"""`ExportOptions`: what the user can choose about an export."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..common.errors import InputError
from ..common.text import counted
from ..race.runs.base import BaseRun
from ..race.runs.race_run import RaceRun, Round
from ..render.palette import PALETTES, Palette

_COLUMNS, _ROWS = range(60, 401), range(16, 151)
_SLOWEST, _FASTEST = 0.1, 100
_Frame = TypeVar("_Frame")


@dataclass(frozen=True)
class ExportOptions:
    at: float | None = None
    """The moment that a still picture shows, in seconds after the start. None means the finish."""
    round: int | None = None
    """The one round to show in a picture or an animation. `at` then counts from its start."""
    speed: float = 1
    """How many times as fast as the race an animation plays."""
    card: bool = False
    """A still picture is the result card, and not the dashboard."""
    present: bool = False
    columns: int = 128
    rows: int = 36
    theme: str = "dark"
    numbers_only: bool = False
    lane: str | None = None
    """The lane to export to an audio file. None means all lanes."""
    on_progress: Callable[[int, int], None] = lambda done, total: None
    on_warning: Callable[[str], None] = lambda sentence: None

    def __post_init__(self) -> None:
        if self.columns not in _COLUMNS or self.rows not in _ROWS:
            raise InputError(
                f"The size {self.columns}x{self.rows} is out of range: it goes from "
                f"{_COLUMNS[0]}x{_ROWS[0]} to {_COLUMNS[-1]}x{_ROWS[-1]}, in columns and rows of text."
            )
        if self.theme not in PALETTES:
            raise InputError(f"There is no theme {self.theme!r}. The themes: {', '.join(PALETTES)}.")
        if self.at is not None and not self.at >= 0:
            raise InputError(f"The moment is in seconds after the start, so it cannot be {self.at:g}.")
        if not _SLOWEST <= self.speed <= _FASTEST:
            raise InputError(
                f"The speed goes from {_SLOWEST:g} to {_FASTEST:g}, so it cannot be {self.speed:g}."
            )

    @property
    def palette(self) -> Palette:
        return PALETTES[self.theme]

    def round_of(self, run: BaseRun) -> Round | None:
        if self.round is None:
            return None
        if not isinstance(run, RaceRun):
            raise InputError("--round picks a round of a race, and this run is a load test.")
        rounds = [each for each in run.timed_rounds if each.released_at is not None]
        if not 1 <= self.round <= len(rounds):
            raise InputError(f"There is no round {self.round}: the run has {counted(len(rounds), 'round')}.")
        return rounds[self.round - 1]

    def tracked(self, frames: Sequence[_Frame], stage: int = 0, stages: int = 1) -> Iterator[_Frame]:
        """Reports the progress of one of several passes over an animation."""
        for done, frame in enumerate(frames, start=stage * len(frames) + 1):
            yield frame
            self.on_progress(done, stages * len(frames))
