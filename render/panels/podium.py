"""What an audience sees before and after a race: the countdown and the podium."""

import math

from rich.segment import Segment

from ...common.text import ordinal
from ...race.results.standings import Standing, rank
from ..lines import Line, shorten_name
from ..text.wrap import paragraph
from ..view import View
from .big_digits import big, big_height
from .standings import ranked_rounds


def draw_countdown(view: View, seconds: float, width: int, height: int) -> list[Line]:
    styles = view.styles
    question = paragraph(view.prompt[:600], styles.strong, min(width - 8, 90))[:3]
    lanes = [Segment(f"  {lane.letter} {lane.name}  ", styles(lane.colour, bold=True)) for lane in view.lanes]
    if sum(segment.cell_length for segment in lanes) > width:
        lanes = [Segment(f"{len(view.lanes)} lanes", styles.muted)]
    scale = max(min((height - len(question) - 6) * 2 // 5, 8), 1)
    digit = [
        [Segment(row, styles(styles.palette.accent))] for row in big(str(max(math.ceil(seconds), 1)), scale)
    ]
    return styles.middle([*question, [], [], *digit, [], [], lanes], width, height)


def podium_of(view: View) -> list[Standing]:
    return [standing for standing in rank(ranked_rounds(view), view.metric) if standing.place][:3]


def _step(view: View, standing: Standing, tall: int, scale: int, width: int, height: int) -> list[Line]:
    styles, lane, metric = view.styles, view.by_index[standing.lane], view.metric
    face = styles.solid(lane.colour)
    rows = big(str(standing.place), scale) if scale else (ordinal(standing.place or 0),)
    above = (tall - len(rows)) // 2
    block = [
        [Segment(row.center(width - 2), face)]
        for row in [""] * above + [*rows] + [""] * (tall - len(rows) - above)
    ]
    name = Segment(f"{lane.letter} {shorten_name(lane.name, width - 5)}", styles(lane.colour, bold=True))
    value = Segment(standing.shown(metric, with_unit=True), styles.strong)
    lines: list[Line] = [[]] * (height - tall - 2) + [[name], [value], *block]
    return [styles.centre(line, width) for line in lines[-height:]]


def draw_podium(view: View, standings: list[Standing], width: int, height: int) -> list[Line]:
    styles = view.styles
    sentence = view.summary().verdict[0]
    words = [styles.centre(line, width) for line in paragraph(sentence, styles.strong, width - 4)[:2]]
    if height >= 12:
        words = [styles.blank(width), *words]
    room = height - len(words)
    tallest = max(room - (3 if height >= 12 else 2), 1)
    drop = max(tallest // 5, 1)
    each = min(width // 3, max(width // 5, 28))
    scale = next((scale for scale in (2, 1) if big_height(scale) + 2 <= tallest - 2 * drop), 0)
    steps = [
        _step(view, s, max(tallest - drop * ((s.place or 1) - 1), 1), scale, each, room) for s in standings
    ]
    steps[:2] = steps[1::-1]
    return [
        styles.centre([part for step in steps for part in step[row]], width) for row in range(room)
    ] + words
