"""The one place that works out a race's token cap from `max_tokens` and `output_tokens`."""

import random

import msgspec

from ...providers.request import DEFAULT_MAX_TOKENS
from .workload import Length


class TokenCap(msgspec.Struct, frozen=True, omit_defaults=True):
    """The cap for every lane that has no `max_tokens` of its own. With a spread, each round draws one."""

    mean: int
    spread: int = 0
    ceiling: int | None = None

    @classmethod
    def of(cls, max_tokens: int | None, output_tokens: str | None) -> "TokenCap":
        """`output_tokens` sets the cap, but never above a `max_tokens` that the user gave."""
        if not output_tokens:
            return cls(max_tokens or DEFAULT_MAX_TOKENS)
        length = Length.parse(output_tokens)
        return cls(*length, ceiling=max_tokens if max_tokens and max_tokens < length.longest else None)

    def for_round(self, seed: int, number: int) -> int:
        cap = self.mean
        if self.spread:
            cap = Length(self.mean, self.spread).draw(random.Random(f"{seed}/{number}/cap"))
        return min(cap, self.ceiling or cap)

    def __str__(self) -> str:
        if not self.spread:
            return str(self.ceiling or self.mean)
        return f"{self.mean} ± {self.spread}" + (f" up to {self.ceiling}" if self.ceiling else "")
