"""Results as HTML for a notebook. It sets no colour, so that it follows the notebook's theme."""

from html import escape

from ..common.text import one_line
from ..race.results.findings.finding import Name, Words, spaced
from ..race.results.summary import Summary

# Notebooks would otherwise take what lies between two prices for a formula.
_WRAPPER = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'


def summary_html(summary: Summary) -> str:
    def text(words: Words, bold: bool = False) -> str:
        shown = escape(one_line(summary.text(words), 4000))
        return f"<b>{shown}</b>" if bold else shown

    def line(tag: str, lead: Words, figures: list[str], note: Words) -> str:
        cells = [("left", text(lead)), *(("right", each) for each in figures), ("left", text(note))]
        inner = "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in cells)
        return f"<tr>{inner}</tr>"

    parts = [f"<p>{text(spaced(each.sentence for each in summary.verdict), bold=True)}</p>"]
    notes: list[Words] = [(f"{each.status}: ", each.sentence) for each in summary.rulings]
    for table in summary.tables[:1]:
        rows = "".join(
            line(
                "td",
                spaced([Name(row.lane), row.step, row.label], ", "),
                [text(each.text, each.best or bool(row.tone)) for each in row.entries],
                row.standing,
            )
            for row in table.rows
        )
        head = line("th", "lane", list(map(text, table.headings)), "")
        parts.append(f"<table><thead>{head}</thead><tbody>{rows}</tbody></table>")
        notes.insert(0, table.note)
    notes += [each.sentence for each in summary.of_kind("breach", "failure", "caveat", "note")]
    return _WRAPPER.format("".join([*parts, *(f"<p>{text(each)}</p>" for each in notes if each)]))
