"""The help dialog: every key, and the meaning of the dashboard's symbols."""

from itertools import zip_longest

from rich.segment import Segment

from ...render.charts.timeline import legend
from ...render.lines import Line
from ..keys import LIVE, Key, Keys
from .text_page import Page, TextDialog

_COLUMN = 44
_TYPING = (
    "What you type goes into the prompt. After Esc or Tab, plain keys are commands until you press Enter. "
    "At any time, you can use a second key (^ is ctrl), alt with a letter, or shift+← → for the rounds."
)
_SYMBOLS_AND_MOUSE = (
    "~ marks a count estimated from the text, – a figure that is undefined, ▚ and ◆ the length of the "
    "shortest answer. Drag over an answer to copy it, and click a pane twice to zoom. Click the track for "
    "the time axis, a heading to sort, a chart for the next. ^p finds any command by name."
)


def _write(keys: Keys, page: Page) -> None:
    styles = page.styles

    def row(key: Key) -> Line:
        # The other second keys are covered by the rules at the top.
        second = key.shown(typing=True) if keys is LIVE and key.chord.startswith(("ctrl", "f")) else ""
        shown = [Segment(f"{key.shown():>5} ", styles.strong), Segment(f"{second:<3}", styles.faint)]
        return [*shown, Segment(key.description, styles.muted)]

    groups = [
        [[Segment(title, styles.heading)], *(row(key) for key in group if key.description)]
        for title, group in keys.items()
    ]
    page.write(_TYPING if keys is LIVE else "", styles.text)
    abreast = 2 if page.width >= 2 * _COLUMN else 1
    for first in range(0, len(groups), abreast):
        page.add([[]] if page.lines else [])
        for *left, right in zip_longest(*groups[first : first + abreast], fillvalue=[]):
            page.add([right], styles.fit(left[0], _COLUMN) if left else [])
    if "Lane" in keys:
        page.add([[], [Segment("Time axis", styles.muted), *legend(styles)]])
        page.add([[Segment("Speech   ", styles.muted), *legend(styles, speech=True)]])
        page.write(_SYMBOLS_AND_MOUSE, styles.muted)


def help_dialog(keys: Keys) -> TextDialog:
    return TextDialog("Help", lambda page: _write(keys, page))
