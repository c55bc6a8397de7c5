"""Markdown's emphasis and code spans. Links and HTML stay as written, since rendering would hide text."""

import re
from functools import cache

from rich.segment import Segment
from rich.style import Style

from ..lines import Line, Styles

_MARKER = re.compile(r"[*_`~\\]")
_EMPHASIS = {
    "***": Style(bold=True, italic=True),
    "**": Style(bold=True),
    "*": Style(italic=True),
    "_": Style(italic=True),
    "~~": Style(strike=True),
}


@cache
def _spans(whole: bool) -> re.Pattern[str]:
    # In a line that is still arriving, an open span runs to the end, so the text does not move as it closes.
    or_end = "" if whole else r"|[*_`~]*$"
    # Spans are bounded, or a line full of markers that never close would take quadratic time.
    return re.compile(
        rf"""
          \\(?P<escaped>[*_`~|])
        | (?<!`)(?P<ticks>`{{1,3}})(?!`) (?P<code>.{{1,300}}?) (?:(?P=ticks)(?!`){or_end})
        | (?P<marker> (?<![*])(?:\*\*\*|\*\*)(?![*]) | (?<![\w*])\*(?![*/.,)]) | (?<!\w)_(?!_) | ~~ )
          (?=\S) (?P<inner>.{{1,600}}?)
          (?: (?<=[^\s\\])(?P=marker)(?![*]) (?:(?<=[*~])|(?!\w)) {or_end})
        """,
        re.VERBOSE,
    )


def inline(text: str, style: Style, styles: Styles, whole: bool = True) -> Line:
    """The text without its markers, in `style` and the styles that they ask for."""
    if not _MARKER.search(text):
        return [Segment(text, style)]
    line: Line = []
    done = 0
    for span in _spans(whole).finditer(text):
        line.append(Segment(text[done : span.start()], style))
        if span["marker"]:
            emphasised = style + _EMPHASIS[span["marker"]]
            line += inline(span["inner"], emphasised, styles, whole or span.end() < len(text))
        elif span["code"]:
            line.append(Segment(span["code"], style + styles(styles.palette.accent, styles.palette.surface)))
        else:
            line.append(Segment(span["escaped"], style))
        done = span.end()
    return [*line, Segment(text[done:] if whole else text[done:].rstrip("*`"), style)]


def unmarked(text: str, whole: bool = True) -> str:
    """The text as `inline` shows it."""
    if not _MARKER.search(text):
        return text
    return _spans(whole).sub(lambda span: span["code"] or span["escaped"] or unmarked(span["inner"]), text)
