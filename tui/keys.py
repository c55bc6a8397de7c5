"""The key hints in the footer of a live race, for each of its states."""

from ..render.view import View
from .screens.race import HELP_HINT, ZOOM_HINTS
from .widgets.key_hints import Hint

RECORDING_HINTS = [Hint("space", "send", "talk(False)"), Hint("esc", "discard", "back"), HELP_HINT]
TYPING_HINTS = [
    Hint("enter", "race", "submit"),
    Hint("esc", "leave the box", "back"),
    Hint("↑", "earlier prompts", ""),
    Hint("ctrl+j", "new line", ""),
    Hint("ctrl+p", "commands", "app.command_palette"),
]
_SELECT = Hint("← →", "lane", "select(1)")
_ZOOM, _PRESENT = Hint("z", "zoom", "zoom"), Hint("p", "present", "present")
_PROMPT, _LANES = Hint("enter", "prompt", "type_prompt(False)"), Hint("a", "lanes", "lanes")


def footer_hints(view: View, accepts_speech: bool) -> list[Hint]:
    talk = [Hint("space", "talk", "talk(False)")] if accepts_speech else []
    if view.options.zoomed:
        return ZOOM_HINTS
    if view.run is None:
        setting_up = [_LANES, Hint("o", "settings", "settings"), Hint("h", "history", "history")]
        return [_PROMPT, *talk, Hint("l", "ready prompts", "ready_prompts"), *setting_up]
    selected = view.options.selected is not None
    lane = [_ZOOM, Hint("d", "details", "detail"), Hint("y", "copy", "copy")] if selected else [_SELECT]
    if not view.finished:
        cancel_lane = [Hint("x", "cancel lane", "cancel_lane")] if selected else []
        viewing = [Hint("t", "tint", "tint"), Hint("c", "chart", "chart"), _PRESENT]
        return [Hint("esc", "cancel", "back"), *cancel_lane, *lane, *viewing]
    if view.blind:
        return [_SELECT, Hint("v", "pick this answer", "pick"), _ZOOM, Hint("b", "reveal", "blind")]
    listen = [Hint("j", "listen", "listen")] if any(each.trace.speech for each in view.lanes) else []
    repeating = [Hint("r", "again", "again"), Hint("f", "follow up", "type_prompt(True)")]
    racing = [_PROMPT, *talk, *listen, *repeating]
    return [*racing, *lane, _LANES, Hint("e", "export", "export"), _PRESENT, Hint("q", "quit", "app.quit")]
