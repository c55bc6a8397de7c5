"""`GivenCases`: what a race asks, and where the user gave it."""

from functools import cached_property
from typing import Any, Literal

from msgspec.structs import replace

from ...plan.case import Cases

Origin = Literal["prompts", "prompts_file", "cases", "cases_file", "generated", "saved run"]
"""The race-file key that gave the cases, where one did."""


class GivenCases(Cases, frozen=True, kw_only=True):
    origin: Origin
    written: Any = None
    """That key's value: a path, the prompts or the records."""
    places: tuple[str, ...] = ()
    """Where each case is, for an error. Plain prompts have none."""
    notices: tuple[str, ...] = ()

    @property
    def are_typed(self) -> bool:
        """Whether they are plain prompts, which the dashboard races one by one and lets the user edit."""
        return self.origin in ("prompts", "generated")

    @property
    def are_for_testing(self) -> bool:
        """Whether they stand for production's requests, whose answers are meant to be checked."""
        return self.origin in ("cases", "cases_file")

    def place(self, position: int) -> str:
        return self.places[position] if self.places else ""

    @cached_property
    def prompts(self) -> tuple[str, ...]:
        """What each case asks. Two cases may ask the same, so this never identifies one."""
        return tuple(case.last_turn_only().turns[0].prompt for case in self.items)

    @property
    def opening(self) -> "GivenCases":
        """What the dashboard races first."""
        return self.only(0) if self.are_typed else self

    def only(self, position: int) -> "GivenCases":
        """One case, under the name that it has among the others."""
        if len(self.items) == 1:
            return self
        if self.are_typed:
            return typed(self.prompts[position])
        case = replace(self.items[position], id=self.name(position))
        return replace(self, items=(case,), places=(self.places[position],))


def typed(*prompts: str) -> GivenCases:
    return GivenCases(Cases.of(prompts).items, origin="prompts", written=prompts)


SPOKEN = typed("")
"""A turn that is only speech."""
GENERATED = GivenCases(
    Cases.of(["Write a long story that uses some of the words above. Do not stop early."]).items,
    origin="generated",
)
"""What follows the generated words when the user gives a length and no prompt."""
