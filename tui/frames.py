"""The dashboard as a picture, for exports."""

from ..export.palette import Palette
from ..race.playback import Playback
from .ink import Line
from .stage import Stage
from .view import Choices, view_of


class Camera:
    def __init__(self, columns: int, rows: int, palette: Palette, numbers_only: bool = False) -> None:
        self._size = columns, rows
        self._choices = Choices(palette, numbers_only=numbers_only, interactive=False)
        self._stage = Stage()

    def shoot(self, playback: Playback) -> list[Line]:
        return self._stage.draw(view_of(playback.run, (), playback.at, self._choices), *self._size)
