"""The pieces of SVG that the page and the card share. Their colours come from the classes in charts.css."""

import re
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path

from markupsafe import Markup

from ...common.text import lane_letter
from ...race.results.table import Estimate
from ...render.palette import DARK, Palette
from .typefaces import width_of

BADGE_SIZE = 20


def colours_of(palette: Palette) -> dict[str, str]:
    roles = {f.name: value for f in fields(palette) if isinstance(value := getattr(palette, f.name), str)}
    return roles | {f"lane-{index}": colour for index, colour in enumerate(palette.lanes)}


def styles() -> str:
    inks = (f".ink-{index}{{color:var(--lane-{index})}}" for index in range(len(DARK.lanes)))
    return Path(__file__).with_name("charts.css").read_text("utf-8") + "".join(inks)


def filled_in(css: str, palette: Palette) -> str:
    """The CSS with colours in place of its variables, for a renderer that has none."""
    return re.sub(r"var\(--([\w-]+)\)", lambda found: colours_of(palette)[found[1]], css)


def ink(lane: int) -> str:
    """The class that sets `currentColor` to the lane's colour."""
    return f"ink-{lane % len(DARK.lanes)}"


def tag(name: str, content: str | Iterable[str] = "", /, **attributes: str | float) -> Markup:
    """An element. Its attributes, and any content that is not already `Markup`, are escaped."""
    pairs = (
        Markup(' {}="{}"').format(
            key.rstrip("_").replace("_", "-"), f"{value:.5g}" if isinstance(value, float) else value
        )
        for key, value in attributes.items()
    )
    inner = Markup().join([content] if isinstance(content, str) else content)
    return Markup("<{0}{1}>{2}</{0}>").format(name, Markup().join(pairs), inner)


def shortened(text: str, room: float, size: float, bold: bool = False) -> str:
    """Drops the middle of a text that is too wide, since names tend to differ at their ends."""
    if width_of(text, size, bold) <= room:
        return text
    cuts = (
        f"{text[: kept // 2]}…{text[-(kept - kept // 2) :]}" for kept in range(min(len(text), 400), 1, -1)
    )
    return next((cut for cut in cuts if width_of(cut, size, bold) <= room), "…")


def css_percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def badge(lane: int, x: float, y: float, size: float = BADGE_SIZE) -> Markup:
    """The lane's letter in its colour, centred on this point."""
    letter = lane_letter(lane)
    square = tag("rect", x=-size / 2, y=-size / 2, width=size, height=size, rx=size * 0.3, class_="solid")
    font_size = size * (0.6 if len(letter) == 1 else 0.5)
    text = tag("text", letter, y=size * 0.22, font_size=font_size, class_="on-solid")
    return tag("g", square + text, class_=ink(lane), transform=f"translate({x:g} {y:.1f})")


def bar(entry: Estimate, top: float, height: float, faded: bool = False) -> Markup:
    """A bar on its track, to put in an svg element of that height. A line through it is the 95% interval."""
    scale, radius = 1 / top if top else 0, min(height / 2, 6)
    parts = [tag("rect", width="100%", height=height, rx=radius, class_="track")]
    if entry.value:
        width, style = css_percent(max(entry.value * scale, 0.006)), "solid faded" if faded else "solid"
        parts.append(tag("rect", width=width, height=height, rx=radius, class_=style))
    if entry.interval and entry.interval[0] < entry.interval[1]:
        low, high = (css_percent(min(max(end * scale, 0.004), 0.996)) for end in entry.interval)
        middle, cap = height / 2, min(height * 0.3, 5)
        for x1, x2, reach in ((low, high, 0), (low, low, cap), (high, high, cap)):
            parts.append(tag("line", x1=x1, x2=x2, y1=middle - reach, y2=middle + reach, class_="whisker"))
    return Markup().join(parts)
