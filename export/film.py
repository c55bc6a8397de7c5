"""The race as a series of frames, at its true pace."""

import math
from collections.abc import Iterator

from ..race.load.playback import AnyPlayback
from .frame import Camera, Row, rows_of
from .palette import Palette

# Long enough to read the result before a loop starts again.
HOLD_S = 3.0


def moments(duration: float, step_s: float, most: int) -> list[float]:
    """From the start to the finish. A long race gets fewer frames a second, and never plays faster."""
    step_s *= max(math.ceil(duration / step_s / most), 1)
    return [number * step_s for number in range(math.ceil(duration / step_s))] + [duration]


def shoot(
    playback: AnyPlayback, camera: Camera, palette: Palette, positions: list[float]
) -> Iterator[list[Row]]:
    before: list[Row] = []
    for position in positions:
        playback.seek(position)
        rows = rows_of(camera.shoot(playback), palette)
        # A row that did not change is shared, so that a long film fits in memory.
        before = [old if old == row else row for old, row in zip(before or rows, rows, strict=True)]
        yield before
