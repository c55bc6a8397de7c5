"""The verdict in full: every lane's place, and every note on how fair the race was."""

from collections.abc import Callable

from rich.segment import Segment

from ...race.caveats import caveats
from ...race.standings import rank
from ...race.verdict import judge
from ..ink import Line
from ..panels.standings import Standings, ranked_rounds
from ..view import View
from .page import Page, heading, paragraph


def verdict_page(look: Callable[[], View]) -> Page:
    def write(width: int) -> list[Line]:
        view = look()
        ink, run = view.ink, view.run
        lines = Standings().table(view, rank(ranked_rounds(view), view.metric), width)
        notes = [view.hint] * bool(view.hint)
        if run and view.finished:
            lines = [*paragraph(judge(run, view.metric).sentence, ink.strong, width), [], *lines]
            notes += caveats(run, view.metric)
            notes += [f"Saved to {run.path}"] if run.path and not run.save_error else []
        lines += heading(ink, "Notes") if notes else []
        for note in notes:
            rows = paragraph(note, ink.muted, width - 2)
            lines += [[Segment("  " if index else "· ", ink.faint), *row] for index, row in enumerate(rows)]
        return lines

    page = Page("Verdict", write)
    page.add_class("short")
    return page
