"""What the live screen's footer suggests while the whole board is in view."""

from ....render.view import View
from ...live_session import LiveSession
from ...widgets.key_hints import Hint

_COMMANDS = Hint("esc", "commands", "back")
WHILE_RECORDING: list[str | Hint] = [Hint("space", "send", "talk(False)"), Hint("esc", "discard", "back")]
WHILE_TYPING: list[str | Hint] = [
    Hint("enter", "race", "submit"),
    _COMMANDS,
    Hint("^j", "new line"),
    Hint("↑", "earlier prompts"),
]
_FOR_LANE = ["zoom", "details", "copy"]


def while_racing(view: View, commanding: bool) -> list[str | Hint]:
    hints: list[str | Hint] = [Hint("esc", "cancel", "back")]
    hints += ["lane"] if view.options.selected is None else ["cancel lane", *_FOR_LANE]
    if view.has_rounds_to_step_through:
        hints.append("round")
    return hints + (["time axis", "tint", "chart"] if commanding else ["commands"])


def between_races(session: LiveSession, view: View, commanding: bool, shows_chart: bool) -> list[str | Hint]:
    selected = view.options.selected is not None
    hints: list[str | Hint] = ["prompt" if commanding else _COMMANDS]
    if session.accepts_speech:
        hints.append("talk")
    if view.run is None:
        again = ["again"] if session.again else []
        return [*hints, *again, "lanes", "settings", "ready prompts", "history", "quit"]
    if view.subject == "blind":
        vote = Hint(f"1–{min(len(view.lanes), 9)}", "vote")
        return [vote, "reveal", *(_FOR_LANE if selected else ["lane"])]
    if any(lane.trace.speech for lane in view.lanes):
        hints.append("listen")
    if view.has_rounds_to_step_through:
        hints.append("round")
    if selected:
        hints += _FOR_LANE
    hints += ["again", "follow up"]
    if commanding and not shows_chart:
        hints.append("chart")
    return [*hints, "lanes", "settings", "export", "present", "history", "quit"]
