"""The one place that works out a race's token cap from `max_tokens` and `output_tokens`."""

import random

import msgspec

from ...providers.request import DEFAULT_MAX_TOKENS
from .workload import Length

THINKING_ROOM = 4096
"""Reasoning counts against the cap, and would often use up the default before the answer began."""


class TokenCap(msgspec.Struct, frozen=True, omit_defaults=True):
    """The cap for every lane that has no `max_tokens` of its own. With a spread, each round draws one."""

    mean: int
    spread: int = 0
    ceiling: int | None = None
    thinking_lanes: tuple[int, ...] = ()
    """The lanes that get THINKING_ROOM more."""

    @classmethod
    def of(
        cls, max_tokens: int | None, output_tokens: str | None, thinking_lanes: tuple[int, ...] = ()
    ) -> "TokenCap":
        """`output_tokens` sets the cap, but never above a `max_tokens` that the user gave."""
        if not output_tokens:
            return cls(max_tokens) if max_tokens else cls(DEFAULT_MAX_TOKENS, thinking_lanes=thinking_lanes)
        length = Length.parse(output_tokens)
        return cls(*length, ceiling=max_tokens if max_tokens and max_tokens < length.longest else None)

    def of_lane(self, lane: int) -> "TokenCap":
        room = THINKING_ROOM if lane in self.thinking_lanes else 0
        return TokenCap(self.mean + room, self.spread, self.ceiling)

    def for_round(self, seed: int, number: int) -> int:
        cap = self.mean
        if self.spread:
            cap = Length(self.mean, self.spread).draw(random.Random(f"{seed}/{number}/cap"))
        return min(cap, self.ceiling or cap)

    def __str__(self) -> str:
        if not self.spread:
            more = f" ({THINKING_ROOM} more for a model that thinks)" if self.thinking_lanes else ""
            return f"{self.ceiling or self.mean}{more}"
        return f"{self.mean} ± {self.spread}" + (f" up to {self.ceiling}" if self.ceiling else "")
