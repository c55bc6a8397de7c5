"""The dialog with the full verdict: every lane's place, and every note on the race's fairness."""

from collections.abc import Callable

from rich.segment import Segment

from ...common.text import one_line
from ...race.results.summary import summarize
from ...render.lines import Line
from ...render.panels.standings import standings_lines
from ...render.panels.table import table_lines
from ...render.text.wrap import paragraph
from ...render.view import View
from .text_page import TextDialog, hanging, section


def verdict_dialog(get_view: Callable[[], View]) -> TextDialog:
    def lay_out(width: int) -> list[Line]:
        view = get_view()
        styles, run = view.styles, view.run
        lines = standings_lines(view, width)
        notes = [view.hint] if view.hint else []
        if run and run.rounds:
            summary = view.summary() if view.finished else summarize(run, view.metric)
            for table in summary.tables[1:]:
                title = table.title.capitalize() if table.title == "by turn" else f"Spread of {table.title}"
                lines += section(
                    styles,
                    title,
                    table_lines(styles, table, view.names, width),
                )
            if view.finished:
                lines = [
                    *paragraph(one_line(" ".join(summary.verdict), 4000), styles.strong, width),
                    [],
                    *lines,
                ]
                requirements = [
                    [
                        Segment(f"{status:<11}", styles.for_status(status)),
                        Segment(one_line(text), styles.text),
                    ]
                    for status, text in summary.requirements
                ]
                lines += section(styles, "Requirements", requirements)
                notes += summary.caveats
                notes += [f"Saved to {run.saved_path}"] if run.saved_path else []
        bullets: list[Line] = []
        for note in notes:
            bullets += hanging(
                styles, [Segment("· ", styles.faint)], paragraph(note, styles.muted, width - 2)
            )
        return lines + section(styles, "Notes", bullets)

    return TextDialog("Verdict", lay_out)
