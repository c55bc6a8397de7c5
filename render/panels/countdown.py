"""The countdown before a presented race."""

import math

from rich.segment import Segment

from ..lines import Line
from ..text.wrap import paragraph
from ..view import View
from .big_digits import big_text
from .header import status_line


def draw_countdown(view: View, seconds: float, width: int, height: int) -> list[Line]:
    styles = view.styles
    question = paragraph(view.prompt[:600], styles.strong, min(width - 8, 90), max_rows=3)
    lanes = [Segment(f"  {lane.letter} {lane.name}  ", lane.bold) for lane in view.lanes]
    if sum(segment.cell_length for segment in lanes) > width:
        lanes = [Segment(f"{len(view.lanes)} lanes", styles.muted)]
    scale = max(min((height - len(question) - 6) * 2 // 5, 8), 1)
    number = str(max(math.ceil(seconds), 1))
    digit = [[Segment(row, styles.accent)] for row in big_text(number, scale)]
    badges = styles.spread([], status_line(styles, None, False, view.badges, [], 0), width)
    return [badges, *styles.centre_block([*question, [], [], *digit, [], [], lanes], width, height - 1)]
