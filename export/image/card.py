"""The result card: the verdict and a bar for each lane, as a picture that still reads as a thumbnail."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import compress

from markupsafe import Markup

from ...common.text import counted, one_line
from ...race.results.findings.finding import Finding, Name, Words, pieces, spaced, written
from ...race.results.plot import Plot
from ...race.results.status_text import misses
from ...race.results.summary import Summary
from ...render.lines import names_for_sentences
from ...render.palette import Palette
from .markup import badge, bar, filled_in, ink, shortened, styles, tag
from .plot import drawn, left_margin
from .typefaces import SANS, SANS_BOLD, embedded, width_of

WIDTH, HEIGHT = 1200, 675
_MARGIN = 60
_ROOM = WIDTH - 2 * _MARGIN
_MOST_LANES = 8
_BARS_END = 574
_GUTTER = 30
_CSS = (
    "text{font-family:Inter,sans-serif;white-space:pre}.plain{fill:var(--text)}.muted{fill:var(--muted)}"
    ".warning{fill:var(--warning)}.bold{font-weight:700}.ground{fill:var(--background)}"
)


def _plain(summary: Summary, words: Words) -> str:
    names = [shortened(name, 420, 24) for name in summary.names]
    return written(words, names, lambda text: one_line(text, 1000))


def _wrapped(summary: Summary, words: Words, size: float, is_headline: bool = False) -> list[Markup]:
    """Breaks lines between words, and never within a lane's name."""
    lines, used = [Markup()], 0.0
    for piece in pieces(words):
        text, lane = _plain(summary, piece), piece.lane if isinstance(piece, Name) else None
        for whole in re.findall(r"\S+\s*|\s+", text) if lane is None else [text]:
            word = shortened(whole, _ROOM - size, size, is_headline)
            if word.strip() and used + width_of(word.rstrip(), size, is_headline) > _ROOM:
                lines, used = [*lines, Markup()], 0.0
            is_inked = is_headline and lane is not None
            lines[-1] += tag("tspan", word, class_=f"solid {ink(lane or 0)}") if is_inked else word
            used += width_of(word, size, is_headline)
    return lines if any(lines) else []


def _clipped(text: str, room: float, size: float) -> str:
    cuts = (text[:end].rstrip() + "…" * (end < len(text)) for end in range(min(len(text), 400), 0, -1))
    return next((cut for cut in cuts if width_of(cut, size) <= room), "")


def _fitted(whole: str, short: str, room: float, size: float) -> str:
    return whole if width_of(whole, size) <= room else _clipped(short, room, size)


def _text(
    content: str, x: float, y: float, size: float, style: str = "plain", anchor: str = "start"
) -> Markup:
    return tag("text", content, x=x, y=y, font_size=size, class_=style, text_anchor=anchor)


def _verdict(summary: Summary) -> tuple[list[Markup], float, list[Finding]]:
    """The headline and the sentences that fit under it, where they end, and which they are."""
    (first, *more), lanes = summary.verdict, len(summary.scoreboard.rows)
    sizes = range(56 if lanes > 4 else 72, 43, -4)
    on_one_line = (size for size in sizes if len(_wrapped(summary, first.claim, size, True)) < 2)
    size = next(on_one_line, 38 if lanes > 3 else 52)
    lines, parts, y = _wrapped(summary, first.claim, size, True), [], 78.0
    lines = lines if len(lines) < 3 else [lines[0], lines[1] + "…"]
    for line in lines:
        y += size * 1.16
        parts.append(_text(line, _MARGIN, y, size, "plain bold"))
    y += size * 0.24
    size, most = 21 if lanes > 4 else 24, 2 if lanes > 3 else 4 - len(lines)
    # The grounds may qualify the headline, so they are never left out.
    said, sentences = first.under_headline, [first]
    size = size if len(_wrapped(summary, said, size)) <= most else 18
    # Only whole sentences, in their order, since half of one may say the opposite.
    for sentence in [] if summary.headline_plot else more:
        longer = spaced([said if any(pieces(said)) else "", sentence.sentence])
        if len(_wrapped(summary, longer, size)) > most:
            break
        said, sentences = longer, [*sentences, sentence]
    for line in _wrapped(summary, said, size):
        y += size * 1.36
        parts.append(_text(line, _MARGIN, y, size))
    return parts, y, sentences


def _bars(summary: Summary, top: float) -> Iterator[Markup]:
    rows, columns, names = summary.scoreboard.rows[:_MOST_LANES], summary.scoreboard.columns, summary.names
    if not rows or not columns:
        return
    pitch = min((_BARS_END - top - 56) / len(rows), 104)
    top += 56 + (_BARS_END - top - 56 - pitch * len(rows)) / 2
    # With room, a figure stands above its bar and a lane's standing under its name. Without, beside them.
    roomy = pitch >= 60
    size = min(pitch * (0.36 if roomy else 0.6), 28 if roomy else 24)
    widest = max(width_of(f"{names[row.lane]}, {row.label}".rstrip(", "), size, True) for row in rows)
    name_size = max(size * min(340 / max(widest, 1), 1), min(size, 18))
    start = _MARGIN + size * 1.8 + max(min(widest * name_size / size, 340), 190 if roomy else 0) + _GUTTER
    width = (WIDTH - _MARGIN - start + _GUTTER) / len(columns) - _GUTTER
    for number, row in enumerate(rows):
        middle, left = top + pitch * (number + 0.5), _MARGIN + size * 1.8
        remarks = misses(len(row.missed)) if row.missed else row.standing
        standing = summary.fitting(remarks, start - left - 12, partial(width_of, size=17)) if roomy else ""
        line = middle - (10 if standing else 0)
        yield badge(row.lane, _MARGIN + size * 0.65, line, size * 1.3)
        when = f", {row.label}" if row.label else ""
        name = shortened(names[row.lane], 340.5 - width_of(when, name_size, True), name_size, True) + when
        yield _text(name, left, line + name_size * 0.36, name_size, "muted bold" if row.out else "plain bold")
        yield _text(standing, left, line + size * 0.4 + 22, 17, "muted")
    for index, column in enumerate(columns):
        x = start + index * (width + _GUTTER)
        yield _text(
            _fitted(f"{column.heading} · {column.hint}".rstrip(" ·"), column.heading, width, 17),
            x,
            top - 6,
            17,
            "muted",
        )
        entries = [row.entries[index] for row in rows]
        beside = 0 if roomy else max(width_of(each.text, size, True) for each in entries) + 14
        for number, (row, entry) in enumerate(zip(rows, entries, strict=True)):
            middle, height = top + pitch * (number + 0.5), pitch * (0.24 if roomy else 0.56)
            filled = bar(entry, column.top, height, row.out)
            y = middle + 4 if roomy else middle - height / 2
            yield tag(
                "svg", filled, x=x + beside, y=y, width=width - beside, height=height, class_=ink(row.lane)
            )
            at = (x, middle - 6) if roomy else (x + beside - 14, middle + size * 0.36)
            yield _text(entry.text, *at, size, "plain bold", "start" if roomy else "end")


def _plot(plot: Plot, names: list[str], top: float) -> Iterator[Markup]:
    """The plot, with a key to its lanes beside it."""
    zoom, margin = 1.35, left_margin(plot)
    width, height = (700 - margin * zoom) / zoom, (_BARS_END - top - 72) / zoom - 44
    picture = tag("svg", drawn(plot, names, height, width), width=width, height=height, overflow="visible")
    yield _text(plot.title, _MARGIN, top + 44, 17, "muted")
    yield tag(
        "g", picture, transform=f"translate({_MARGIN + margin * zoom:.1f} {top + 72:.1f}) scale({zoom})"
    )
    shown = plot.series[:_MOST_LANES]
    for number, series in enumerate(shown):
        y = top + 80 + number * min((_BARS_END - top - 80) / len(shown), 48)
        yield badge(series.lane, 850, y, 26)
        yield _text(shortened(names[series.lane], 264, 21, True), 876, y + 7.5, 21, "plain bold")


def _small_print(summary: Summary, said: list[Finding]) -> Iterator[Markup]:
    board, left_out = summary.scoreboard, len(summary.scoreboard.rows) - _MOST_LANES
    facts = [summary.date, board.note or summary.extent]
    whiskers = not summary.headline_plot and board.has_intervals
    facts += ["lines are 95% intervals"] if whiskers else []
    facts += [f"{counted(left_out, 'more row')} not shown"] if left_out > 0 else []
    brand = WIDTH - _MARGIN - width_of("streamrace", 20, True)
    yield tag("line", x1=_MARGIN, x2=WIDTH - _MARGIN, y1=592, y2=592, class_="rule")
    yield _text(_clipped(" · ".join(facts), brand - _MARGIN - 60, 16), _MARGIN, 620, 16, "muted")
    yield _text("streamrace", brand, 622, 20, "plain bold")
    for lane, length in enumerate((14, 24, 10)):
        stripe = {"x": brand - 34, "y": 606 + 6 * lane, "width": length, "height": 4, "rx": 2}
        yield tag("rect", **stripe, class_=f"solid {ink(lane)}")
    unsaid = (
        each
        for kind in ("doubt", "failure", "caveat", "note")
        for each in summary.of_kind(kind)
        if each not in said
    )
    if chief := next(unsaid, None):
        caveat = _fitted(_plain(summary, chief.sentence), _plain(summary, chief.fact), _ROOM, 16)
        yield _text(caveat, _MARGIN, 646, 16, "muted")


def card_svg(summary: Summary, palette: Palette, embed_fonts: bool = True) -> str:
    board = summary.scoreboard
    board = board.for_a_picture if len(board.rows) < 5 else board.narrowed(2)
    summary = replace(summary, names=names_for_sentences(summary.names), scoreboard=board)
    flags = " · ".join(compress(("SIMULATED", "UNFINISHED"), (summary.simulated, summary.unfinished)))
    subject = _clipped(summary.subject, _ROOM - width_of(flags, 20, True) - 24, 24)
    verdict, end, said = _verdict(summary)
    body = Markup("\n").join(
        [
            tag("rect", width=WIDTH, height=HEIGHT, class_="ground"),
            _text(subject, _MARGIN, 66, 24, "muted"),
            _text(flags, WIDTH - _MARGIN, 66, 20, "warning bold", "end"),
            *verdict,
            *(_plot(plot, summary.names, end) if (plot := summary.headline_plot) else _bars(summary, end)),
            *_small_print(summary, said),
        ]
    )
    fonts = "".join(embedded(face, body.unescape()) for face in (SANS, SANS_BOLD)) if embed_fonts else ""
    css = filled_in(styles() + _CSS, palette) + fonts
    frame = {"width": WIDTH, "height": HEIGHT, "viewBox": f"0 0 {WIDTH} {HEIGHT}"}
    content = [tag("title", summary.text(summary.findings[0].claim)), tag("style", Markup(css)), body]
    return f"{tag('svg', content, xmlns='http://www.w3.org/2000/svg', **frame)}\n"
