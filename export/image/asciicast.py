"""The race as an asciinema recording, in asciicast v2."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, pairwise

from rich.color import Color

from ...common.text import one_line
from ...race.results.questions import opening_question
from ...race.runs.playback import Playback
from ..options import ExportOptions
from .cells import HOLD_S, CellStyle, Placed, frame_times, frames, placed

_STEP_S = 0.04
_MAX_FRAMES = 3000
_BEGIN, _END = "\x1b[?25l\x1b[2J", "\x1b[0m\x1b[?25h"


@cache
def _sgr(style: CellStyle) -> str:
    """The SGR escape sequence that selects this style."""
    effects = zip("1349", (style.bold, style.italic, style.underline, style.strike), strict=True)
    foreground, background = Color.parse(style.colour), Color.parse(style.background)
    colours = (*foreground.get_ansi_codes(), *background.get_ansi_codes(False))
    return f"\x1b[{';'.join(['0', *(code for code, wanted in effects if wanted), *colours])}m"


def _redrawn(changes: Iterable[Placed]) -> Iterator[str]:
    """Output that draws these cells. They hold no control codes, so none can be injected."""
    cursor = style = None
    for row, column, cell in changes:
        if (row, column) != cursor:
            yield f"\x1b[{row + 1};{column + 1}H"
        yield cell.text if cell.style == style else _sgr(cell.style) + cell.text
        # Players disagree on the width of wide characters and clusters, so move the cursor after one.
        cursor, style = (row, column + 1) if cell.width == len(cell.text) == 1 else None, cell.style


def export(playback: Playback, options: ExportOptions) -> str:
    palette, times = options.palette, frame_times(playback, options, _STEP_S, _MAX_FRAMES)
    events: list[tuple[float, str, str]] = [(0, "o", _BEGIN)]
    screens = pairwise(chain([[]], frames(playback, options, times)))
    for time, (shown, rows) in zip(options.tracked(times), screens, strict=True):
        if codes := "".join(_redrawn(placed(rows, shown))):
            events.append((round(time, 3), "o", codes))
    events.append((round(times[-1] + HOLD_S, 3), "o", f"\x1b[{options.rows + 1};1H{_END}"))
    header = {
        "version": 2,
        "width": options.columns,
        "height": options.rows,
        "title": one_line(opening_question(playback.final.header), 100) or "streamrace",
        "env": {"TERM": "xterm-256color"},
        "theme": {"fg": palette.text, "bg": palette.background, "palette": ":".join(palette.lanes)},
    }
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in (header, *events))
