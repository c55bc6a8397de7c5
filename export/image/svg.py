"""A frame as an SVG picture that needs no fonts and no network."""

from collections import defaultdict
from collections.abc import Iterator
from html import escape
from itertools import compress, dropwhile, groupby

from ...race.results.summary import Summary
from ...race.runs.playback import Playback
from ..options import ExportOptions
from .box_glyphs import CELL_HEIGHT, CELL_WIDTH, SHADES, box, shape_of
from .card import card_svg
from .cells import Cell, Placed, Row, placed, still_frame
from .typefaces import FACES, REGULAR, Face, embedded, face_for

MARGIN = 14
_FONT_SIZE = 15
_BASELINE = 15
_RULES = 17, 10
"""The tops of an underline and of a strike."""
_BEHIND, _IN_FRONT = 0, 1


def _geometry(rows: list[Row], background: str) -> Iterator[str]:
    """All shapes of one colour are a single path, because separate shapes show a seam where they meet."""
    paths: defaultdict[tuple[int, str, float], list[str]] = defaultdict(list)
    for (number, (text, width, style)), group in groupby(placed(rows), lambda each: (each.row, each.cell)):
        run = list(group)
        x, y, length = run[0].column * CELL_WIDTH, number * CELL_HEIGHT, len(run) * width * CELL_WIDTH
        ground = [] if style.background == background else [box(0, 0, length, CELL_HEIGHT)]
        lines = [box(0, top, length, 1) for top in compress(_RULES, (style.underline, style.strike))]
        for layer, outlines in (
            ((_BEHIND, style.background, 1), ground),
            ((_IN_FRONT, style.colour, 1), lines),
            ((_IN_FRONT, style.colour, SHADES.get(text, 1)), shape_of(text, len(run)) or []),
        ):
            paths[layer] += [f"M{x + each.x:g} {y + each.y:g}{each.path}" for each in outlines]
    for (_, colour, opacity), parts in sorted(paths.items()):
        if parts:
            yield f'<path fill="{colour}" fill-opacity="{opacity}" d="{"".join(parts)}"/>'


def _face(cell: Cell) -> Face | None:
    return face_for(cell.text, cell.style.bold, cell.style.italic)


def _group_key(place: Placed) -> object:
    """Cells with equal keys can share a text element. A cluster or a wide character stands alone."""
    row, column, cell = place
    if shape_of(cell.text) is not None:
        return None
    return row, column if len(cell.text) > 1 or cell.width > 1 else (_face(cell), cell.style.colour)


def _text_elements(rows: list[Row]) -> tuple[list[str], dict[Face, str]]:
    elements: list[str] = []
    used: defaultdict[Face, str] = defaultdict(str)
    for key, group in groupby(placed(rows), _group_key):
        run = list(dropwhile(lambda each: each.cell.text == " ", group))
        if key is None or not run:
            continue
        (number, _, first), text = run[0], "".join(each.cell.text for each in run).rstrip(" ")
        used[face := _face(first) or REGULAR] += text
        middles = (f"{(column + cell.width / 2) * CELL_WIDTH:g}" for _, column, cell in run[: len(text)])
        elements.append(
            f'<text class="{face.name}" fill="{first.style.colour}" x="{" ".join(middles)}" '
            f'y="{number * CELL_HEIGHT + _BASELINE}">{escape(text, quote=False)}</text>'
        )
    return elements, used


def size_of(rows: list[Row], margin: int = MARGIN) -> tuple[int, int]:
    columns = max(sum(cell.width for cell in row) for row in rows)
    return columns * CELL_WIDTH + 2 * margin, len(rows) * CELL_HEIGHT + 2 * margin


def rows_to_svg(rows: list[Row], background: str, margin: int = MARGIN, embed_fonts: bool = True) -> str:
    width, height = size_of(rows, margin)
    text_elements, used = _text_elements(rows)
    rules = [f".{face.name}{{font-family:'{face.family}',monospace;{face.css}}}" for face in FACES]
    if embed_fonts:
        rules += [embedded(face, text) for face, text in used.items()]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-size="{_FONT_SIZE}" xml:space="preserve">',
            f"<style>text{{white-space:pre;text-anchor:middle;unicode-bidi:bidi-override}}{''.join(rules)}</style>",
            f'<rect width="{width}" height="{height}" fill="{background}"/>',
            f'<g transform="translate({margin} {margin})">',
            *_geometry(rows, background),
            *text_elements,
            "</g></svg>\n",
        ]
    )


def export_summary(summary: Summary, options: ExportOptions) -> str:
    return card_svg(summary, options.palette)


def export(playback: Playback, options: ExportOptions) -> str:
    return rows_to_svg(still_frame(playback, options), options.palette.background)
