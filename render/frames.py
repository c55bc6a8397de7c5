"""The dashboard as a picture, for exports."""

from ..race.runs.load_playback import AnyPlayback, LoadPlayback
from .lines import Line
from .load_frame import draw_load
from .palette import Palette
from .race_frame import Stage
from .view import Choices, ink_of, view_of


class Camera:
    def __init__(self, columns: int, rows: int, palette: Palette, numbers_only: bool = False) -> None:
        self._size = columns, rows
        self._choices = Choices(palette, numbers_only=numbers_only, interactive=False)
        self._stage = Stage()

    def shoot(self, playback: AnyPlayback, still: bool = False) -> list[Line]:
        if isinstance(playback, LoadPlayback):
            return draw_load(ink_of(self._choices.palette), playback.run, playback.at, *self._size)
        self._choices.from_the_start = still
        return self._stage.draw(view_of(playback.run, (), playback.at, self._choices), *self._size)
