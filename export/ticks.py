"""Round numbers for the axes of the dashboard and of the page."""

import math


def round_step(span: float, most_ticks: int, factors: tuple[float, ...] = (1, 2, 5, 10)) -> float:
    rough = span / max(most_ticks, 1)
    power = 10 ** math.floor(math.log10(rough))
    return next(power * factor for factor in factors if power * factor >= rough * 0.999)


def ticks(span: float, most: int) -> list[float]:
    step = round_step(span, most)
    return [step * index for index in range(int(span / step + 1e-9) + 1)]
