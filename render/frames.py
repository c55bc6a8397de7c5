"""The dashboard as a picture, for exports."""

from ..race.runs.load_playback import AnyPlayback, LoadPlayback
from .lines import Line
from .load_frame import draw_load
from .palette import Palette
from .race_frame import RaceFrame
from .view import ViewOptions, styles_of, view_of


class Camera:
    def __init__(self, columns: int, rows: int, palette: Palette, numbers_only: bool = False) -> None:
        self._size = columns, rows
        self._options = ViewOptions(palette, numbers_only=numbers_only, interactive=False)
        self._race_frame = RaceFrame()

    def shoot(self, playback: AnyPlayback, still: bool = False) -> list[Line]:
        if isinstance(playback, LoadPlayback):
            return draw_load(styles_of(self._options.palette), playback.run, playback.at, *self._size)
        self._options.from_the_start = still
        return self._race_frame.draw(view_of(playback.run, (), playback.at, self._options), *self._size)
