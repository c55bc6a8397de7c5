"""Formats numbers and untrusted text for display, consistently across screens and exports."""

import re
from string import ascii_uppercase


def excerpt(text: str, length: int = 120) -> str:
    """Always marks a cut with "…", which is where the redactor looks for the start of a key."""
    words = " ".join(text[: length * 20].split())
    return words if len(words) <= length and len(text) <= length * 20 else f"{words[:length]}…"


def first_line(text: object) -> str:
    return str(text).strip().partition("\n")[0].strip()


def last_line(text: object) -> str:
    return str(text).strip().rpartition("\n")[2].strip()


def size(count: float) -> str:
    if count < 1e6:
        return f"{count / 1e3:.0f} kB"
    return f"{count / 1e6:.0f} MB" if count < 1e9 else f"{count / 1e9:,.1f} GB"


DASH = "–"

_CONTROLS = {code: chr(0x2400 + code) for code in range(32)} | dict.fromkeys(range(0x7F, 0xA0), "␡")
# Line separators, bidirectional controls and noncharacters, which would break or reorder the line.
_LAYOUT = dict.fromkeys([*range(0x2028, 0x202F), *range(0x2066, 0x206A), 0xFFFE, 0xFFFF], "�")
_VISIBLE = _CONTROLS | _LAYOUT | {ord("\n"): "\n", ord("\r"): "", ord("\t"): "    "}


def printable(text: str) -> str:
    """Makes text safe for a terminal by replacing control characters with visible symbols."""
    return text if text.isprintable() else text.translate(_VISIBLE)


def one_line(text: str, limit: int = 400) -> str:
    line = printable(re.sub(r"\s+", " ", text[: limit * 4]).strip())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def duration(ms: float) -> str:
    """Formats a duration, in at most six characters for anything up to a day."""
    if 0 < ms < 9.95:
        return f"{ms:.1f} ms"
    if ms < 999.5:
        return f"{ms:.0f} ms"
    seconds = ms / 1000
    if seconds < 999.5:
        return f"{seconds:.{2 if seconds < 9.995 else 1 if seconds < 99.95 else 0}f} s"
    return f"{seconds / 3600:.1f} h"


def seconds(value: float) -> str:
    return f"{value:.{1 if value < 99.95 else 0}f} s"


def factor(value: float) -> str:
    return f"{value:.{2 if value < 9.995 else 0}f}×"


def amount(value: float) -> str:
    """Formats a count in at most five characters."""
    if value < 99_999.5:
        return f"{value:.0f}"
    return f"{value / 1000:.0f}k" if value < 999_500 else f"{value / 1e6:.{1 if value < 99.9e6 else 0}f}M"


def rate(value: float) -> str:
    return f"{value:.1f}" if value < 99.95 else amount(value)


def dollars(value: float) -> str:
    if 0 < value < 0.000005:
        return "<$.00001"
    return f"${value:.{5 if 0 < value < 0.001 else 4 if 0 < value < 1 else 2}f}"


def price(value: float) -> str:
    """Dollars and cents, as on a price list, with more digits only for less than ten cents."""
    if value >= 0.0995 or not value:
        return f"${value:,.2f}"
    return f"${value:.3f}" if value >= 0.00995 else dollars(value)


def percent(share: float) -> str:
    """Never rounds to all or nothing, since 299 of 300 is not 100%."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


# Units that need no label after the number.
_SELF_LABELLED = {
    "ms": duration,
    "usd": dollars,
    "usd/1k": price,
    "s": seconds,
    "×": factor,
    "count": "{:,.10g}".format,
    "/min": amount,
    "%": "{:.0f}%".format,
    "share": percent,
}


def figure(value: float | None, unit: str, estimated: bool = False) -> str:
    """Formats a metric's value. Times and costs include their unit; counts and rates do not."""
    if value is None:
        return DASH
    show = _SELF_LABELLED.get(unit, amount if unit == "tok" else rate)
    return ("~" if estimated else "") + show(value)


def figure_with_unit(value: float | None, unit: str, estimated: bool = False) -> str:
    shown = figure(value, unit, estimated)
    return shown if value is None or unit in _SELF_LABELLED else f"{shown} {unit}"


def ordinal(place: int) -> str:
    suffix = "th" if place % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place}{suffix}"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], most: int = 3) -> str:
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def lane_letter(index: int) -> str:
    """A lane's letter: A to Z, then AA. It accompanies the lane's colour, so colour is never the only cue."""
    lead, last = divmod(index, 26)
    return (lane_letter(lead - 1) if lead else "") + ascii_uppercase[last]
