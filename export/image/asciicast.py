"""The race as an asciinema recording, in asciicast v2."""

import json
from functools import cache
from itertools import groupby, zip_longest

from rich.color import Color

from ...common.text import one_line
from ...race.results.questions import opening_question
from ...race.runs.playback import Playback
from ..options import ExportOptions
from .cells import HOLD_S, Look, Row, frames, moments, placed

_STEP_S = 0.04
_MOST_FRAMES = 3000
_BEGIN, _END = "\x1b[?25l\x1b[2J", "\x1b[0m\x1b[?25h"


@cache
def _pen(look: Look) -> str:
    effects = zip("1349", (look.bold, look.italic, look.underline, look.strike), strict=True)
    colours = (*Color.parse(look.colour).get_ansi_codes(), *Color.parse(look.ground).get_ansi_codes(False))
    return f"\x1b[{';'.join(['0', *(code for code, wanted in effects if wanted), *colours])}m"


def _redraw(number: int, old: Row, new: Row) -> str:
    """The stretches of the row that changed. Cells hold no control codes, so every escape is ours."""
    shown, codes, pen = set(placed(old)), [], None
    for unchanged, stretch in groupby(placed(new), shown.__contains__):
        if unchanged:
            continue
        lost = True
        for column, cell in stretch:
            codes += [f"\x1b[{number};{column + 1}H"] * lost + [_pen(cell.look)] * (cell.look != pen)
            codes.append(cell.text)
            # Players disagree on how wide such a character is.
            pen, lost = cell.look, cell.width > 1 or len(cell.text) > 1
    return "".join(codes)


def export(playback: Playback, options: ExportOptions) -> str:
    palette = options.palette
    positions = moments(playback.duration, _STEP_S, _MOST_FRAMES)
    events: list[tuple[float, str, str]] = [(0, "o", _BEGIN)]
    screen: list[Row] = []
    for done, rows in enumerate(frames(playback, options, positions)):
        pairs = enumerate(zip_longest(screen, rows, fillvalue=()), start=1)
        if codes := "".join(_redraw(number, old, new) for number, (old, new) in pairs if old is not new):
            events.append((round(positions[done], 3), "o", codes))
        screen = rows
        options.on_progress(done + 1, len(positions))
    events.append((round(playback.duration + HOLD_S, 3), "o", f"\x1b[{len(screen) + 1};1H{_END}"))
    header = {
        "version": 2,
        "width": sum(cell.width for cell in screen[0]),
        "height": len(screen),
        "title": one_line(opening_question(playback.final.header), 100) or "streamrace",
        "env": {"TERM": "xterm-256color"},
        "theme": {"fg": palette.text, "bg": palette.ground, "palette": ":".join(palette.lanes)},
    }
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in (header, *events))
