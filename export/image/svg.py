"""A frame as an SVG picture that needs no fonts and no network."""

from collections import defaultdict
from html import escape
from itertools import groupby

from ...race.runs.playback import Playback
from ..options import ExportOptions
from .box_glyphs import CELL_HEIGHT, CELL_WIDTH, Box, shape_of
from .cells import Cell, Row, placed, still_frame
from .typefaces import FACES, REGULAR, Face, embedded, face_for

MARGIN = 14
_FONT_SIZE = 15
_BASELINE = 15
_UNDERLINE, _STRIKE = 17, 10


class _Paint:
    """Everything of one colour is one path, because separate shapes show a seam where they meet."""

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

    def path(self) -> str:
        boxes = [
            f"M{left:g} {top:g}H{right:g}V{bottom:g}H{left:g}z" for left, top, right, bottom in self._boxes
        ]
        return "".join(boxes + self.outlines)


def _geometry(rows: list[Row], ground: str) -> list[str]:
    behind: defaultdict[tuple[str, float], _Paint] = defaultdict(_Paint)
    in_front: defaultdict[tuple[str, float], _Paint] = defaultdict(_Paint)
    for number, row in enumerate(rows):
        for column, (text, width, look) in placed(row):
            x, y, right = column * CELL_WIDTH, number * CELL_HEIGHT, width * CELL_WIDTH
            if look.ground != ground:
                behind[look.ground, 1].add(Box(0, 0, right, CELL_HEIGHT), x, y)
            for drawn, top in ((look.underline, _UNDERLINE), (look.strike, _STRIKE)):
                if drawn:
                    in_front[look.colour, 1].add(Box(0, top, right, top + 1), x, y)
            if shape := shape_of(text):
                paint = in_front[look.colour, shape.opacity]
                for box in shape.boxes:
                    paint.add(box, x, y)
                paint.outlines += [f"M{x + o.x:g} {y + o.y:g}{o.path}" for o in shape.outlines]
    return [
        f'<path fill="{colour}" fill-opacity="{opacity}" d="{paint.path()}"/>'
        for (colour, opacity), paint in (*behind.items(), *in_front.items())
    ]


def _face(cell: Cell) -> Face | None:
    return face_for(cell.text, cell.look.bold, cell.look.italic)


def _run_of(place: tuple[int, Cell]) -> object:
    """Cells with equal keys can share a text element. A cluster or a wide character stands alone."""
    column, cell = place
    if shape_of(cell.text):
        return None
    return column if len(cell.text) > 1 or cell.width > 1 else (_face(cell), cell.look.colour)


def _lettering(rows: list[Row]) -> tuple[list[str], dict[Face, set[str]]]:
    elements: list[str] = []
    used: defaultdict[Face, set[str]] = defaultdict(set)
    for number, row in enumerate(rows):
        for key, group in groupby(placed(row), _run_of):
            cells = list(group)
            inked = [index for index, (_, cell) in enumerate(cells) if cell.text != " "]
            if key is None or not inked:
                continue
            cells = cells[inked[0] : inked[-1] + 1]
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
                f'<text class="{(face or REGULAR).name}" fill="{first.look.colour}" {position} '
                f'y="{number * CELL_HEIGHT + _BASELINE}">{escape(text, quote=False)}</text>'
            )
    return elements, used


def size_of(rows: list[Row], margin: int = MARGIN) -> tuple[int, int]:
    columns = max(sum(cell.width for cell in row) for row in rows)
    return columns * CELL_WIDTH + 2 * margin, len(rows) * CELL_HEIGHT + 2 * margin


def rows_to_svg(rows: list[Row], ground: str, margin: int = MARGIN, embed_fonts: bool = True) -> str:
    width, height = size_of(rows, margin)
    lettering, used = _lettering(rows)
    rules = [f".{face.name}{{font-family:'{face.family}',monospace;{face.css}}}" for face in FACES]
    if embed_fonts:
        rules += [embedded(face, "".join(characters)) for face, characters in used.items()]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-size="{_FONT_SIZE}" xml:space="preserve">',
            f"<style>text{{white-space:pre;unicode-bidi:bidi-override}}{''.join(rules)}</style>",
            f'<rect width="{width}" height="{height}" fill="{ground}"/>',
            f'<g transform="translate({margin} {margin})">',
            *_geometry(rows, ground),
            *lettering,
            "</g></svg>\n",
        ]
    )


def export(playback: Playback, options: ExportOptions) -> str:
    return rows_to_svg(still_frame(playback, options), options.palette.ground)
