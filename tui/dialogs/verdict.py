"""The verdict in full: every lane's place, and every note on how fair the race was."""

from collections.abc import Callable

from rich.segment import Segment

from ...common.text import one_line
from ...race.results.standings import rank
from ...race.results.summary import summarize
from ...render.lines import Line
from ...render.panels.standings import Standings, ranked_rounds
from ...render.panels.table import table_lines
from ...render.text.wrap import paragraph
from ...render.view import View
from .text_page import Page, heading


def verdict_page(look: Callable[[], View]) -> Page:
    def write(width: int) -> list[Line]:
        view = look()
        styles, run = view.styles, view.run
        standings = rank(ranked_rounds(view), view.metric)
        lines = Standings().table(view, standings, width)
        notes = [view.hint] if view.hint else []
        if run and run.rounds:
            summary = summarize(run, view.metric)
            for table in summary.tables[1:]:
                lines += heading(styles, f"Spread of {table.title} over {len(standings[0].traces)} rounds")
                lines += table_lines(styles, table, run.names, width)
            if view.finished:
                lines = [*paragraph(summary.verdict[0], styles.strong, width), [], *lines]
                lines += heading(styles, "Requirements") if summary.requirements else []
                for status, text in summary.requirements:
                    lines.append(
                        [
                            Segment(f"{status:<11}", styles.ruling(status)),
                            Segment(one_line(text), styles.text),
                        ]
                    )
                notes += summary.caveats
                notes += [f"Saved to {run.saved_path}"] if run.saved_path else []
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
