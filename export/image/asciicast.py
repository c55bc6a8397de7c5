"""The race as an asciinema recording, in asciicast v2."""

import json
from functools import cache
from itertools import groupby, zip_longest

from rich.color import Color

from ...common.text import one_line
from ...race.results.questions import opening_question
from ...race.runs.playback import Playback
from ..options import ExportOptions
from .cells import HOLD_S, CellStyle, Row, frame_times, frames, with_columns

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


def _row_update(number: int, old: Row, new: Row) -> str:
    """Output that redraws a row's changed cells. Cells hold no control codes, so none can be injected."""
    shown, codes, current_style = set(with_columns(old)), [], None
    for unchanged, cells in groupby(with_columns(new), shown.__contains__):
        if unchanged:
            continue
        must_move = True
        for column, cell in cells:
            if must_move:
                codes.append(f"\x1b[{number};{column + 1}H")
            if cell.style != current_style:
                codes.append(_sgr(cell.style))
            codes.append(cell.text)
            # Players disagree on the width of wide characters and clusters, so move the cursor after one.
            current_style, must_move = cell.style, cell.width > 1 or len(cell.text) > 1
    return "".join(codes)


def export(playback: Playback, options: ExportOptions) -> str:
    palette = options.palette
    times = frame_times(playback, options, _STEP_S, _MAX_FRAMES)
    events: list[tuple[float, str, str]] = [(0, "o", _BEGIN)]
    screen: list[Row] = []
    for done, rows in enumerate(frames(playback, options, times)):
        pairs = enumerate(zip_longest(screen, rows, fillvalue=()), start=1)
        if codes := "".join(_row_update(number, old, new) for number, (old, new) in pairs if old is not new):
            events.append((round(times[done], 3), "o", codes))
        screen = rows
        options.on_progress(done + 1, len(times))
    events.append((round(times[-1] + HOLD_S, 3), "o", f"\x1b[{len(screen) + 1};1H{_END}"))
    header = {
        "version": 2,
        "width": sum(cell.width for cell in screen[0]),
        "height": len(screen),
        "title": one_line(opening_question(playback.final.header), 100) or "streamrace",
        "env": {"TERM": "xterm-256color"},
        "theme": {"fg": palette.text, "bg": palette.background, "palette": ":".join(palette.lanes)},
    }
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in (header, *events))
