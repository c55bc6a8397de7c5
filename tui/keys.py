"""The keys of every screen, from which come the bindings, the footer, the help and the palette."""

from collections.abc import Iterable
from typing import NamedTuple

from textual.binding import Binding, BindingType

from .widgets.key_hints import Hint

_WRITTEN = {
    **{"left": "←", "right": "→", "up": "↑", "down": "↓", "escape": "esc", "question_mark": "?"},
    **{"full_stop": ".", "comma": ",", "plus": "+", "minus": "-", "less_than_sign": "<"},
    **{"greater_than_sign": ">", "left_square_bracket": "[", "right_square_bracket": "]"},
}
# The focused widget gets the first say on these. Any other key acts at once, ahead of the rest of its burst.
_WIDGETS_FIRST = ("left", "right", "up", "down", "pageup", "pagedown", "home", "end")


def _written(key: str) -> str:
    *modifiers, name = key.split("+")
    return "+".join([*modifiers, _WRITTEN.get(name, name)]).replace("ctrl+", "^")


class Key(NamedTuple):
    keys: str
    """Textual's names for the keys. The first is the one that is shown."""
    action: str
    description: str = ""
    hint: str = ""
    """Its label in the footer."""
    chord: str = ""
    """A key that does the same while the user is typing. A letter also works with alt."""

    @property
    def names(self) -> list[str]:
        keys = self.keys.split(",")
        letters = [key for key in keys if len(key) == 1 and key.isalpha()]
        with_alt = [f"alt+{key}" if key.islower() else f"alt+shift+{key.lower()}" for key in letters]
        return [*keys, *filter(None, [self.chord]), *with_alt]

    def shown(self, typing: bool = False) -> str:
        return _written(self.chord if typing and self.chord else self.keys.split(",")[0])


Keys = dict[str, list[Key]]
"""By the heading that they have in the help."""

_RACE = [
    Key("enter", "type_prompt(False)", "Type a new prompt", "prompt"),
    Key("f", "type_prompt(True)", "Follow up on each lane's answer", "follow up", "ctrl+f"),
    Key("r", "again", "Race again, adding a round", "again", "ctrl+r"),
    Key("n", "next_prompt", "Race the next ready prompt", "next", "ctrl+n"),
    Key("l", "ready_prompts", "Choose a ready prompt", "ready prompts", "f2"),
    Key("space", "talk(False)", "Talk, and again to send", "talk"),
    Key("g", "talk(True)", "Talk, as a follow-up"),
    Key("escape", "back", "Cancel the race, or step back", "back"),
    Key("x", "cancel_lane", "Cancel one lane", "cancel lane", "alt+x"),
    Key("b", "blind", "Start or end a blind vote", "reveal", "f4"),
    Key("v", "vote", "Vote for the lane; also 1 to 9", "vote", "alt+v"),
    *(Key(str(number), f"vote({number - 1})") for number in range(1, 10)),
]
_LANE = [
    Key("left", "select(-1)", "Previous lane", "lane"),
    Key("right", "select(1)", "Next lane", "lane"),
    Key("tab", "next_panel(1)", "Next panel", "commands"),
    Key("shift+tab", "next_panel(-1)"),
    Key("up", "scroll_panes(-1)", "Scroll up; also PgUp and Home", "scroll"),
    Key("down", "scroll_panes(1)", "Scroll down; also PgDn and End", "scroll"),
    Key("pageup", "scroll_panes(-1, 'page')"),
    Key("pagedown", "scroll_panes(1, 'page')"),
    Key("home", "scroll_panes(-1, 'all')"),
    Key("end", "scroll_panes(1, 'all')"),
    Key("z", "zoom", "Zoom the lane or chart", "zoom", "alt+z"),
    Key("d", "detail", "Details of the lane", "details", "alt+d"),
    Key("y", "copy", "Copy the lane's answer or error", "copy", "alt+y"),
    Key("j", "listen", "Play the lane's speech, or stop", "listen", "alt+j"),
]
_CHART = Key("c", "chart", "Next chart", "chart", "alt+c")
_THEME = Key("m", "theme", "Dark or light")
_VIEW = [
    Key("less_than_sign", "step_round(-1)", "Previous round or case", "round", "shift+left"),
    Key("greater_than_sign", "step_round(1)", "Next round or case", "round", "shift+right"),
    Key("O", "open_round", "Open the round: reasons, reference", "open", "f3"),
    Key("T", "switch('time_axis')", "The track, or the time axis", "time axis"),
    Key("t", "tint", "Tint by chunk, or by wait", "tint", "alt+t"),
    Key("k", "switch('fold_reasoning')", "Fold or unfold reasoning"),
    _CHART,
    Key("s", "sort", "Sort standings by a metric"),
    Key("i", "verdict", "The verdict, with all its notes", "verdict", "alt+i"),
    Key("p", "present", "Present", "present", "f5"),
    _THEME,
]
_SET_UP = [
    Key("a", "edit('lanes')", "Add, edit, remove or move lanes", "lanes", "ctrl+l"),
    Key("o", "edit('settings')", "Change settings", "settings", "ctrl+o"),
    Key("u", "edit('attach')", "Attach a file"),
    Key("w", "save_race", "Save the line-up as a race file"),
    Key("h", "history", "History of past runs", "history", "ctrl+g"),
]
_KEEP = [
    Key("e", "export", "Export the run", "export", "ctrl+s"),
    Key("question_mark", "help", "Help", "help", "f1"),
]
_QUIT = Key("q", "app.quit", "Quit", "quit", "ctrl+q")
_PLAY = [
    Key("space", "replay('pause')", "Pause or play", "pause"),
    Key("r", "replay('restart')", "Play from the start"),
    Key("comma", "replay('step', False)", "Step back a chunk", "step"),
    Key("full_stop", "replay('step', True)", "Step to the next chunk", "step"),
    Key("left_square_bracket", "replay('scrub', -1)", "Scrub back", "scrub"),
    Key("right_square_bracket", "replay('scrub', 1)", "Scrub forward", "scrub"),
    Key("minus", "replay('change_speed', -1)", "Slower, down to 0.1×", "speed"),
    Key("plus,equals_sign", "replay('change_speed', 1)", "Faster, up to 10×", "speed"),
    Key("l", "replay('toggle_loop')", "Loop", "loop"),
]
_LEAVE = [Key("escape", "back", hint="back"), Key("q", "leave", "Leave the replay", "leave")]
_REUSE = [
    Key("ctrl+r", "reuse('rerun')", "Race a run from the history again", "rerun"),
    Key("ctrl+f", "reuse('continue')", "Continue its conversation", "continue"),
]
_LOAD_VIEW = [Key("i", "figures", "Every figure and note", "all figures"), _CHART, _THEME]

LIVE: Keys = {"Race": _RACE, "Lane": _LANE, "View": _VIEW, "Set up and keep": [*_SET_UP, *_KEEP, _QUIT]}
REPLAY: Keys = {"Replay": _PLAY, "Lane": _LANE, "View": _VIEW, "Keep": [*_REUSE, *_KEEP, *_LEAVE]}
LIVE_LOAD: Keys = {"View": _LOAD_VIEW, "Test": [Key("escape", "stop", "Stop", "stop"), *_KEEP, _QUIT]}
LOAD_REPLAY: Keys = {"Replay": _PLAY, "View": [*_LOAD_VIEW, *_KEEP, *_LEAVE]}


def every_key(keys: Keys) -> list[Key]:
    return [key for group in keys.values() for key in group]


def bindings_of(keys: Keys) -> list[BindingType]:
    return [
        Binding(name, key.action, priority=name.removeprefix("shift+") not in _WIDGETS_FIRST)
        for key in every_key(keys)
        for name in dict.fromkeys(key.names)
    ]


def hints_for(keys: Keys, wanted: Iterable[str | Hint], typing: bool = False) -> list[Hint]:
    """The footer. A label from the table brings every key that has it, as in "← → lane"."""

    def hint(label: str) -> Hint:
        found = [key for key in every_key(keys) if key.hint == label]
        first, *others = (key.shown(typing) for key in found)
        return Hint(
            " ".join([first, *(key.removeprefix("shift+") for key in others)]), label, found[-1].action
        )

    return [hint(each) if isinstance(each, str) else each for each in wanted]
