"""The page with the full verdict: every lane's place, and every note on the race's fairness."""

from rich.segment import Segment

from ...common.text import one_line, sentence_case
from ...race.results.summary import summarize
from ...render.panels.standings import standings_lines
from ...render.panels.table import table_lines
from ...render.view import View
from .text_page import Page


def write_verdict(view: View, page: Page) -> None:
    styles, run = page.styles, view.run
    summary = summarize(run, view.metric) if run and run.rounds else None
    final = summary if view.finished else None
    # The board's own standings are of one length, where a sweep's table has them all.
    is_sweep = summary is not None and summary.varies
    sentences = [one_line(final.text(each.sentence), 1000) for each in final.verdict] if final else []
    for number, sentence in enumerate(sentences):
        page.write(sentence, styles.text if number else styles.strong)
    if not is_sweep:
        page.add([*([[]] if final else []), *standings_lines(view, page.width)])
    for table in summary.tables[0 if is_sweep else 1 :] if summary else ():
        page.section(sentence_case(table.title))
        page.add(table_lines(styles, table, view.names, page.width, view.positions))
    notes = [view.hint]
    if run and final:
        page.section("Requirements")
        for each in final.rulings:
            status = Segment(f"{each.status:<11}", styles.for_status(each.status))
            page.write(view.text(each.sentence), styles.text, [status])
        notes += [view.text(each.sentence) for each in final.of_kind("failure", "caveat", "note")]
        notes += [f"Saved to {run.saved_path}"] if run.saved_path else []
    page.section("Notes")
    for note in notes:
        page.write(note, styles.muted, [Segment("· ", styles.faint)])
