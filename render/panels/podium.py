"""The countdown and the podium of presentation mode."""

import math

from rich.segment import Segment

from ...common.text import ordinal
from ...race.results.standings import Standing, rank
from ..lines import Line, shorten_name, side_by_side
from ..text.wrap import paragraph
from ..view import View
from .big_digits import big_height, big_text
from .standings import ranked_rounds


def draw_countdown(view: View, seconds: float, width: int, height: int) -> list[Line]:
    styles = view.styles
    question = paragraph(view.prompt[:600], styles.strong, min(width - 8, 90))[:3]
    lanes = [Segment(f"  {lane.letter} {lane.name}  ", styles(lane.colour, bold=True)) for lane in view.lanes]
    if sum(segment.cell_length for segment in lanes) > width:
        lanes = [Segment(f"{len(view.lanes)} lanes", styles.muted)]
    scale = max(min((height - len(question) - 6) * 2 // 5, 8), 1)
    number = str(max(math.ceil(seconds), 1))
    digit = [[Segment(row, styles(styles.palette.accent))] for row in big_text(number, scale)]
    return styles.centre_block([*question, [], [], *digit, [], [], lanes], width, height)


def podium_of(view: View) -> list[Standing]:
    return [standing for standing in rank(ranked_rounds(view), view.metric, view.require) if standing.place][
        :3
    ]


def _step(
    view: View, standing: Standing, step_height: int, scale: int, width: int, height: int
) -> list[Line]:
    styles, lane, metric = view.styles, view.by_index[standing.lane], view.metric
    fill = styles.solid(lane.colour)
    rows = big_text(str(standing.place), scale) if scale else (ordinal(standing.place or 0),)
    above = (step_height - len(rows)) // 2
    rows = [""] * above + [*rows] + [""] * (step_height - len(rows) - above)
    block = [[Segment(row.center(width - 2), fill)] for row in rows]
    name = Segment(f"{lane.letter} {shorten_name(lane.name, width - 5)}", styles(lane.colour, bold=True))
    value = Segment(standing.shown(metric, with_unit=True), styles.strong)
    lines: list[Line] = [[]] * (height - step_height - 2) + [[name], [value], *block]
    return [styles.centre(line, width) for line in lines[-height:]]


def draw_podium(view: View, standings: list[Standing], width: int, height: int) -> list[Line]:
    styles = view.styles
    sentence = view.summary().verdict[0]
    caption = [styles.centre(line, width) for line in paragraph(sentence, styles.strong, width - 4)[:2]]
    if height >= 12:
        caption = [styles.blank(width), *caption]
    room = height - len(caption)
    tallest = max(room - (3 if height >= 12 else 2), 1)
    drop = max(tallest // 5, 1)
    step_width = min(width // 3, max(width // 5, 28))
    scale = next((scale for scale in (2, 1) if big_height(scale) + 2 <= tallest - 2 * drop), 0)
    steps = [
        _step(view, s, max(tallest - drop * ((s.place or 1) - 1), 1), scale, step_width, room)
        for s in standings
    ]
    steps[:2] = steps[1::-1]  # The winner stands in the middle.
    return [styles.centre(line, width) for line in side_by_side(steps)] + caption
