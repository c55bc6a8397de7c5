"""Writes a comparison of two runs, in the format given by the file's extension."""

from pathlib import Path

from ..common.errors import InputError
from ..common.files import atomic_write, check_replaceable
from ..common.text import percent
from ..race.results.compare.changes import MOVED, Changes
from ..race.results.compare.wording import advice, blind_spots, lead
from .markdown import ROWS_IN_VIEW, bullets, code_span, details, table_rows
from .options import ExportOptions


def as_json(changes: Changes) -> str:
    return changes.as_json(" ".join(lead(changes)))


def _as_markdown(changes: Changes) -> str:
    blocks = ["### streamrace compare", *bullets(lead(changes, code_span))]
    if changes.gates:
        gates = ", ".join(map(code_span, changes.gates))
        blocks += [f"**{'Passed' if changes.passed else 'Failed'}** the check on {gates}."]
    blocks += [f"⚠ {text}" for text in blind_spots(changes, code_span)]
    blocks += bullets(f"✗ {code_span(text)}" for text in changes.regressions)
    blocks += [f"⚠ {code_span(text)}" for text in changes.warnings]

    figures = [
        ["lane", "figure", "before", "after", "change", ""],
        [":--", ":--", "--:", "--:", "--:", ":--"],
    ]
    for title, rows in changes.sections():
        for number, (label, before, after, *judged) in enumerate(rows):
            marked = [f"**{text}**" if text and judged[1] in MOVED else text for text in judged]
            figures.append(["" if number else code_span(title), label, before, after, *marked])
    blocks += details("Figures", [table_rows(figures)], opened=len(figures) <= ROWS_IN_VIEW)

    cases = [
        [
            code_span(lane.title),
            code_span(c.case),
            percent(c.before),
            percent(c.after),
            c.reason and code_span(c.reason),
        ]
        for lane in changes.lanes
        for c in lane.cases
    ]
    head = [["lane", "case", "passed before", "after", "why"], [":--", ":--", "--:", "--:", ":--"]]
    blocks += details(
        "Cases that changed", [table_rows(head + cases)] if cases else [], len(cases) <= ROWS_IN_VIEW
    )
    runs = [
        f"{which}: {code_span(f'{run.id} {run.name}' if run.name else run.id)} ({run.size})."
        for which, run in (("Before", changes.before), ("After", changes.after))
    ]
    return "\n\n".join([*blocks, " ".join([*runs, *advice(changes)])])


def _as_page(changes: Changes) -> str:
    from .html.page import comparison_page

    return comparison_page(changes)


def _as_svg(changes: Changes) -> str:
    from .image.card import card_svg
    from .overview.comparison import overview_of_changes

    return card_svg(overview_of_changes(changes), ExportOptions().palette)


def _as_png(changes: Changes) -> bytes:
    from .image.png import card_png
    from .overview.comparison import overview_of_changes

    return card_png(overview_of_changes(changes), ExportOptions())


_WRITERS = {".md": _as_markdown, ".json": as_json, ".html": _as_page, ".png": _as_png, ".svg": _as_svg}


def check_name(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(
            f"Cannot write a comparison as {path.name!r}. End it in one of: {' '.join(_WRITERS)}"
        )


def export_comparison(changes: Changes, path: Path) -> None:
    check_name(path)
    check_replaceable(path)
    with atomic_write(path) as file:
        write = _WRITERS[path.suffix.lower()]
        content = write(changes if write is as_json else changes.with_screen_names())
        file.write(content if isinstance(content, bytes) else f"{content}\n".encode())
