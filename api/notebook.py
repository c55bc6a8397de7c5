"""Results as HTML for a notebook. It sets no colour, so that it follows the notebook's theme."""

from collections.abc import Iterable
from html import escape

from ..common.text import one_line
from ..race.results.compare.changes import MOVED, Changes
from ..race.results.compare.wording import advice, blind_spots, lead
from ..race.results.summary import Summary

# Notebooks would otherwise take what lies between two prices for a formula.
_WRAPPER = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'


def _text(text: str, bold: bool = False) -> str:
    shown = escape(one_line(text, 2000))
    return f"<b>{shown}</b>" if bold else shown


def _paragraphs(sentences: Iterable[str], bold: bool = False) -> str:
    return "".join(f"<p>{_text(sentence, bold)}</p>" for sentence in sentences)


def _table(headings: list[str], rows: list[list[str]], names: int) -> str:
    """The cells are HTML already. The first `names` columns are text, and the rest figures."""

    def line(cells: list[str], tag: str) -> str:
        sides = ("left" if column < names else "right" for column in range(len(cells)))
        each = (
            f'<{tag} style="text-align:{side}">{cell}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(each)}</tr>"

    body = "".join(line(row, "td") for row in rows)
    return f"<table><thead>{line(list(map(_text, headings)), 'th')}</thead><tbody>{body}</tbody></table>"


def summary_html(summary: Summary) -> str:
    table, names = summary.tables[0], summary.run.names
    first = 0 if table.ranked else 1
    rows = [
        [_text(row.place), _text(names[row.lane]), *(_text(*cell) for cell in row.cells)]
        for row in table.rows
    ]
    limits = [f"{status}: {text}" for status, text in summary.requirements]
    return _WRAPPER.format(
        _paragraphs([" ".join(summary.verdict)], bold=True)
        + _table(["", table.title, *table.headings][first:], [row[first:] for row in rows], 2 - first)
        + _paragraphs(filter(None, [table.note, *limits, *summary.caveats]))
    )


def comparison_html(changes: Changes) -> str:
    rows = [
        [_text("" if number else title), *(_text(cell, row.finding in MOVED) for cell in row)]
        for title, section in changes.sections()
        for number, row in enumerate(section)
    ]
    return _WRAPPER.format(
        _paragraphs([*lead(changes), *blind_spots(changes)], bold=True)
        + _table(["lane", "figure", "before", "after", "change", ""], rows, 2)
        + _paragraphs([*changes.warnings, *advice(changes), *(f"✗ {text}" for text in changes.regressions)])
    )
