"""The verdict in full: every lane's place, and every note on how fair the race was."""

from collections.abc import Callable

from rich.segment import Segment

from ...common.text import one_line
from ...race.results.caveats import caveats
from ...race.results.standings import Standing, rank
from ...race.results.tables import ruling_lines, spread_rows
from ...race.results.verdict import judge
from ...render.lines import Line
from ...render.panels.standings import Standings, ranked_rounds
from ...render.panels.table import figure_rows
from ...render.text.wrap import paragraph
from ...render.view import View
from .text_page import Page, heading


def _spread(view: View, standings: list[Standing], width: int) -> list[Line]:
    styles = view.styles
    headings, *rows = spread_rows(standings, view.metric)
    names = [(lane.letter, lane.name, lane.colour) for lane in (view.by_index[s.lane] for s in standings)]
    title = f"Spread of {view.metric.label} over {len(standings[0].traces)} rounds"
    return heading(styles, title) + figure_rows(styles, names, headings, rows, width)


def verdict_page(look: Callable[[], View]) -> Page:
    def write(width: int) -> list[Line]:
        view = look()
        styles, run = view.styles, view.run
        standings = rank(ranked_rounds(view), view.metric)
        lines = Standings().table(view, standings, width)
        if len(standings[0].traces) > 1:
            lines += _spread(view, standings, width)
        if run and view.finished and (rulings := ruling_lines(run, standings)):
            lines += heading(styles, "Requirements")
            lines += [
                [Segment(f"{r:<11}", styles.ruling(r)), Segment(one_line(about), styles.text)]
                for r, about in rulings
            ]
        notes = [view.hint] * bool(view.hint)
        if run and view.finished:
            lines = [*paragraph(judge(run, view.metric).sentence, styles.strong, width), [], *lines]
            notes += caveats(run, view.metric)
            notes += [f"Saved to {run.path}"] if run.path and not run.save_error else []
        lines += heading(styles, "Notes") if notes else []
        for note in notes:
            rows = paragraph(note, styles.muted, width - 2)
            lines += [
                [Segment("  " if index else "· ", styles.faint), *row] for index, row in enumerate(rows)
            ]
        return lines

    page = Page("Verdict", write)
    page.add_class("short")
    return page
