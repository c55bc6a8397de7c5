"""The spans, ticks and labels of chart axes, for the dashboard and the web page."""

import math
from collections.abc import Callable

from ...common.text import amount, dollars


def headroom(value: float) -> float:
    """Rounds an axis limit up. The axis then grows in steps, so points move instead of staying at its end."""
    power = 10 ** math.floor(math.log10(value))
    return next(power * factor for factor in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if power * factor >= value)


def time_span(elapsed: float, finished: bool) -> float:
    return max(elapsed, 0.01) if finished and elapsed else headroom(max(elapsed, 1))


def number_label(value: float) -> str:
    return f"{value:.4g}" if value < 10_000 else amount(value)


def seconds_label(seconds: float) -> str:
    if 0 < seconds < 0.1:
        return f"{seconds * 1000:g} ms"
    return f"{seconds:g} s" if seconds else "0"


def label_for(unit: str) -> Callable[[float], str]:
    """Labels of at most six characters for the values of a metric's unit."""
    if unit == "ms":
        return lambda ms: f"{ms:.3g} ms" if 0 < ms < 999.5 else f"{ms / 1000:.3g} s" if ms else "0"
    if unit in ("usd", "usd/1k"):
        return lambda usd: f"{usd * 100:.2g}¢"[-6:] if 0 < usd < 0.01 else dollars(usd)[:6] if usd else "0"
    labels = {"s": seconds_label, "share": "{:.0%}".format, "req/s": lambda rate: f"{number_label(rate)}/s"}
    return labels.get(unit, number_label)


def place_labels(labels: list[tuple[int, str]], width: int) -> str:
    """Centres each label on its column, leaving out any that would touch the one before."""
    row = ""
    for column, label in labels:
        start = min(max(column - (len(label) - 1) // 2, 0), width - len(label))
        if start > len(row) or not row:
            row = row.ljust(start) + label
    return row[:width].ljust(width)


def round_step(span: float, max_ticks: int, factors: tuple[float, ...] = (1, 2, 5, 10)) -> float:
    rough = span / max(max_ticks, 1)
    power = 10 ** math.floor(math.log10(rough))
    return next(power * factor for factor in factors if power * factor >= rough * 0.999)


def ticks(span: float, max_ticks: int) -> list[float]:
    step = round_step(span, max_ticks)
    return [step * index for index in range(int(span / step + 1e-9) + 1)]
