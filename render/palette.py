"""The colours of every screen and export, named by role."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Palette:
    dark: bool
    background: str
    surface: str
    line: str
    faint: str
    muted: str
    text: str
    accent: str
    success: str
    warning: str
    error: str
    lanes: tuple[str, ...]
    """Based on the Okabe-Ito palette, whose hues stay distinct under common kinds of colour-blindness."""

    def lane(self, index: int) -> str:
        return self.lanes[index % len(self.lanes)]


DARK = Palette(
    dark=True,
    background="#0e1117",
    surface="#181d27",
    line="#394358",
    faint="#8893a9",
    muted="#b0bacb",
    text="#e4e8ef",
    accent="#b9c6ff",
    success="#6fd392",
    warning="#f2c14e",
    error="#ff7a70",
    lanes=("#56b4e9", "#f0a531", "#2fcf9f", "#e08cc0", "#f0e442", "#8f8cff", "#f27a4d", "#c9d3dd"),
)
LIGHT = Palette(
    dark=False,
    background="#fbfaf7",
    surface="#efede6",
    line="#c6c3b8",
    faint="#676b76",
    muted="#484e5a",
    text="#1c2028",
    accent="#33409c",
    success="#1d7a3f",
    warning="#8f6200",
    error="#c0271c",
    lanes=("#0072b2", "#b86e00", "#00835f", "#b0488a", "#7d7600", "#5b4fd6", "#c2410c", "#4a5866"),
)
TERMINAL = Palette(
    dark=True,
    **dict.fromkeys(("background", "surface", "text", "muted", "accent"), "default"),
    **dict.fromkeys(("line", "faint"), "bright_black"),
    success="green",
    warning="yellow",
    error="red",
    lanes=("blue", "yellow", "green", "magenta", "cyan", "red"),
)
"""The terminal's own colours, for what is printed on a background that is not known."""
PALETTES = {"dark": DARK, "light": LIGHT}
MARK_ROLES = {"right": "success", "wrong": "error", "cut off": "warning", "failed": "error"}
"""The colour of each way in which a checked answer can turn out."""
