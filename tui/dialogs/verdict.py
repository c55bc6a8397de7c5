"""The dialog with the full verdict: every lane's place, and every note on the race's fairness."""

from collections.abc import Callable

from rich.segment import Segment

from ...common.text import one_line, sentence_case
from ...race.results.summary import summarize
from ...render.lines import Line
from ...render.panels.standings import standings_lines
from ...render.panels.table import table_lines
from ...render.text.wrap import paragraph
from ...render.view import View
from .text_page import TextDialog, hanging, section


def _lines(view: View, width: int) -> list[Line]:
    styles, run = view.styles, view.run
    summary = summarize(run, view.metric) if run and run.rounds else None
    # The board's own standings are of one length, where a sweep's table has them all.
    is_sweep = summary is not None and summary.varies
    lines, notes = [] if is_sweep else standings_lines(view, width), [view.hint] if view.hint else []
    for table in summary.tables[0 if is_sweep else 1 :] if summary else ():
        lines += section(
            styles, sentence_case(table.title), table_lines(styles, table, view.names, width, view.positions)
        )
    if run and summary and view.finished:
        headline, *more = (one_line(summary.text(each.sentence), 1000) for each in summary.verdict)
        rulings = [
            [
                Segment(f"{each.status:<11}", styles.for_status(each.status)),
                Segment(view.text(each.sentence), styles.text),
            ]
            for each in summary.rulings
        ]
        lines = [
            *paragraph(headline, styles.strong, width),
            *(line for each in more for line in paragraph(each, styles.text, width)),
            *([] if is_sweep else [[]]),
            *lines,
            *section(styles, "Requirements", rulings),
        ]
        notes += [view.text(each.sentence) for each in summary.of_kind("failure", "caveat", "note")]
        notes += [f"Saved to {run.saved_path}"] if run.saved_path else []
    dot = [Segment("· ", styles.faint)]
    bullets = [
        line for note in notes for line in hanging(styles, dot, paragraph(note, styles.muted, width - 2))
    ]
    return lines + section(styles, "Notes", bullets)


def verdict_dialog(get_view: Callable[[], View]) -> TextDialog:
    return TextDialog("Verdict", lambda width: _lines(get_view(), width))
