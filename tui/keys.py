"""Which keys the footer of a live race offers, in each of its states."""

from ..render.view import View
from .screens.race import ZOOM_HINTS
from .widgets.key_hints import Hint

_HELP = Hint("?", "help", "help")
RECORDING_HINTS = [Hint("space", "send", "talk(False)"), Hint("esc", "discard", "back"), _HELP]
TYPING_HINTS = [
    Hint("enter", "race", "submit"),
    Hint("esc", "leave the box", "back"),
    Hint("↑", "earlier prompts", ""),
    Hint("ctrl+j", "new line", ""),
    Hint("ctrl+p", "commands", "app.command_palette"),
]
_CHOOSE = Hint("← →", "lane", "select(1)")
_ZOOM, _PRESENT = Hint("z", "zoom", "zoom"), Hint("p", "present", "present")
_PROMPT, _LANES = Hint("enter", "prompt", "write(False)"), Hint("a", "lanes", "lanes")


def board_hints(view: View, hears: bool) -> list[Hint]:
    return [*_hints(view, [Hint("space", "talk", "talk(False)")] * hears), _HELP]


def _hints(view: View, talk: list[Hint]) -> list[Hint]:
    if view.options.zoomed:
        return ZOOM_HINTS
    if view.run is None:
        setting_up = [_LANES, Hint("o", "settings", "settings"), Hint("h", "history", "history")]
        return [_PROMPT, *talk, Hint("l", "ready prompts", "ready_prompts"), *setting_up]
    selected = view.options.selected is not None
    lane = [_ZOOM, Hint("d", "details", "detail"), Hint("y", "copy", "copy")] if selected else [_CHOOSE]
    if not view.finished:
        stops = [Hint("esc", "cancel", "back"), *[Hint("x", "cancel lane", "cancel_lane")] * selected]
        return [*stops, *lane, Hint("t", "tint", "tint"), Hint("c", "chart", "chart"), _PRESENT]
    if view.blind:
        return [_CHOOSE, Hint("v", "pick this answer", "pick"), _ZOOM, Hint("b", "reveal", "blind")]
    listen = [Hint("j", "listen", "listen")] * any(each.trace.speech for each in view.lanes)
    go_on = [_PROMPT, *talk, *listen, Hint("r", "again", "again"), Hint("f", "follow up", "write(True)")]
    return [*go_on, *lane, _LANES, Hint("e", "export", "export"), _PRESENT, Hint("q", "quit", "app.quit")]
