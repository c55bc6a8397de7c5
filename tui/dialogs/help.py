"""The help dialog: every key, and the meaning of the dashboard's symbols."""

from itertools import zip_longest

from rich.segment import Segment

from ...render.charts.timeline import legend
from ...render.lines import Line, Styles
from ...render.text.wrap import paragraph
from ..keys import LIVE, Key, Keys
from .text_page import TextDialog, section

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


def help_dialog(keys: Keys, styles: Styles) -> TextDialog:
    def second_key(key: Key) -> str:
        """The others are covered by the rules at the top."""
        return key.shown(typing=True) if keys is LIVE and key.chord.startswith(("ctrl", "f")) else ""

    def group(title: str) -> list[Line]:
        lines: list[Line] = [
            [
                Segment(f"{key.shown():>5} ", styles.strong),
                Segment(f"{second_key(key):<3}", styles.faint),
                Segment(key.description, styles.muted),
            ]
            for key in keys[title]
            if key.description
        ]
        return section(styles, title, lines)

    def lay_out(width: int) -> list[Line]:
        groups = [group(title) for title in keys]
        lines = [line for lines in groups for line in lines]
        if width >= 2 * _COLUMN:
            pairs = [zip_longest(*groups[n : n + 2], fillvalue=[]) for n in range(0, len(groups), 2)]
            lines = [styles.fit(left, _COLUMN) + right for pair in pairs for left, right in pair]
        lines = [*paragraph(_TYPING, styles.text, width), *lines] if keys is LIVE else lines[1:]
        timeline = [Segment("Time axis", styles.muted), *legend(styles)]
        spoken = [Segment("Speech   ", styles.muted), *legend(styles, speech=True)]
        symbols = [[], timeline, spoken, *paragraph(_SYMBOLS_AND_MOUSE, styles.muted, width)]
        return lines + symbols if "Lane" in keys else lines

    return TextDialog("Help", lay_out)
