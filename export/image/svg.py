"""A frame as an SVG picture that needs no fonts and no network."""

from collections import defaultdict
from html import escape
from itertools import groupby

from ...race.results.summary import Summary
from ...race.runs.playback import Playback
from ..options import ExportOptions
from .box_glyphs import CELL_HEIGHT, CELL_WIDTH, Box, shape_of
from .card import card_svg
from .cells import Cell, Row, still_frame, with_columns
from .typefaces import FACES, REGULAR, Face, embedded, face_for

MARGIN = 14
_FONT_SIZE = 15
_BASELINE = 15
_UNDERLINE, _STRIKE = 17, 10


class _Path:
    """All shapes of one colour as a single path, because separate shapes show a seam where they meet."""

    def __init__(self) -> None:
        self._boxes: list[Box] = []
        self._by_right_edge: dict[tuple[float, float, float], int] = {}
        self.outlines: list[str] = []

    def add(self, box: Box, x: float, y: float) -> None:
        box = Box(box.left + x, box.top + y, box.right + x, box.bottom + y)
        index = self._by_right_edge.pop((box.left, box.top, box.bottom), len(self._boxes))
        if index < len(self._boxes):
            self._boxes[index] = self._boxes[index]._replace(right=box.right)
        else:
            self._boxes.append(box)
        self._by_right_edge[box.right, box.top, box.bottom] = index

    def data(self) -> str:
        boxes = [f"M{b.left:g} {b.top:g}H{b.right:g}V{b.bottom:g}H{b.left:g}z" for b in self._boxes]
        return "".join(boxes + self.outlines)


def _geometry(rows: list[Row], background: str) -> list[str]:
    behind: defaultdict[tuple[str, float], _Path] = defaultdict(_Path)
    in_front: defaultdict[tuple[str, float], _Path] = defaultdict(_Path)
    for number, row in enumerate(rows):
        for column, (text, width, style) in with_columns(row):
            x, y, right = column * CELL_WIDTH, number * CELL_HEIGHT, width * CELL_WIDTH
            if style.background != background:
                behind[style.background, 1].add(Box(0, 0, right, CELL_HEIGHT), x, y)
            for drawn, top in ((style.underline, _UNDERLINE), (style.strike, _STRIKE)):
                if drawn:
                    in_front[style.colour, 1].add(Box(0, top, right, top + 1), x, y)
            if shape := shape_of(text):
                path = in_front[style.colour, shape.opacity]
                for box in shape.boxes:
                    path.add(box, x, y)
                path.outlines += [f"M{x + o.x:g} {y + o.y:g}{o.path}" for o in shape.outlines]
    return [
        f'<path fill="{colour}" fill-opacity="{opacity}" d="{path.data()}"/>'
        for (colour, opacity), path in (*behind.items(), *in_front.items())
    ]


def _face(cell: Cell) -> Face | None:
    return face_for(cell.text, cell.style.bold, cell.style.italic)


def _group_key(place: tuple[int, Cell]) -> object:
    """Cells with equal keys can share a text element. A cluster or a wide character stands alone."""
    column, cell = place
    if shape_of(cell.text):
        return None
    return column if len(cell.text) > 1 or cell.width > 1 else (_face(cell), cell.style.colour)


def _text_elements(rows: list[Row]) -> tuple[list[str], dict[Face, set[str]]]:
    elements: list[str] = []
    used: defaultdict[Face, set[str]] = defaultdict(set)
    for number, row in enumerate(rows):
        for key, group in groupby(with_columns(row), _group_key):
            cells = list(group)
            visible = [index for index, (_, cell) in enumerate(cells) if cell.text != " "]
            if key is None or not visible:
                continue
            cells = cells[visible[0] : visible[-1] + 1]
            first, text = cells[0][1], "".join(cell.text for _, cell in cells)
            face = _face(first)
            if face:
                used[face].update(text)
            if face and first.width == 1:
                position = f'x="{" ".join(str(column * CELL_WIDTH) for column, _ in cells)}"'
            else:
                middles = (f"{(column + cell.width / 2) * CELL_WIDTH:g}" for column, cell in cells)
                position = f'x="{" ".join(middles)}" text-anchor="middle"'
            elements.append(
                f'<text class="{(face or REGULAR).name}" fill="{first.style.colour}" {position} '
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
        rules += [embedded(face, "".join(characters)) for face, characters in used.items()]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-size="{_FONT_SIZE}" xml:space="preserve">',
            f"<style>text{{white-space:pre;unicode-bidi:bidi-override}}{''.join(rules)}</style>",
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
