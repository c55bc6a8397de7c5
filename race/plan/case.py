"""`Case`: one question or conversation to race, with what a right answer must hold."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import UNSET, Meta
from msgspec.structs import replace

from ...common.text import listed
from ...providers.request import CalledTool, Message, Settings, asking
from .recorded_calls import fixed_arguments

Messages = tuple[Message, ...]

LETTERS = tuple("ABCDEFGHIJ")
"""The names of a question's options."""
_OPTION = re.compile(r"^ *\(?([A-J])[.):] +(\S.*)", re.MULTILINE)


class ExpectedCall(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    arguments: dict[str, Any] = {}
    """The call may have others too."""


class Expect(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Every field that is set must hold."""

    contains: tuple[str, ...] = ()
    not_contains: tuple[str, ...] = ()
    equals: str | None = None
    regex: str | None = None
    number: float | None = None
    choice: str | None = None
    options: dict[str, str] = {}
    """The words of each option of a `choice`. It is no check, and is read from the prompt."""
    json: Any = UNSET
    schema: dict[str, Any] | None = None
    tool: tuple[ExpectedCall, ...] | None = None
    """No other may be called, so empty means no call."""
    may_call: tuple[str, ...] = ()
    not_tool: tuple[str, ...] = ()
    judge: str | None = None
    """What the judge must find true of the answer."""
    yields: bool | None = None
    """Whether the lane stops when this turn cuts in."""

    @property
    def by_rule(self) -> "Expect | None":
        """The checks that need no judge."""
        rest = replace(self, judge=None)
        return None if rest == Expect() else rest

    @property
    def has_more_than_allowances(self) -> bool:
        return self != Expect(may_call=self.may_call, judge=self.judge)

    @property
    def is_names_only(self) -> bool:
        names = tuple(ExpectedCall(call.name) for call in self.tool or ())
        return bool(names) and self == Expect(tool=names, may_call=self.may_call, not_tool=self.not_tool)

    @property
    def forbids(self) -> bool:
        """Whether something must be absent, which only a whole reply can show."""
        return bool(self.not_contains or self.not_tool or self.may_call) or self.tool is not None

    def allowing(self, tools: tuple[str, ...]) -> "Expect":
        """With the race's `may_call`, which leaves a case that expects no call as strict as it was."""
        return replace(self, may_call=(*self.may_call, *tools)) if self.tool and tools else self


class ToolResult(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a call of a tool gets back in a task. No tool is ever run."""

    tool: str
    result: str
    arguments: dict[str, Any] = {}
    """The call must have these, and may have others."""
    delay_ms: Annotated[float, Meta(ge=0)] = 0
    once: bool = False
    """A log made this call again later, and the next such call gets that result."""


class CaseTurn(msgspec.Struct, frozen=True, omit_defaults=True):
    """One request of a case or, with tool results, one task."""

    messages: Messages = ()
    """What is said after the reply to the turn before."""
    expect: Expect | None = None
    reference: Message | None = None
    """The reply that was recorded at this point."""
    tool_results: tuple[ToolResult, ...] = ()
    steps: Messages = ()
    """In a task made from a log, the recorded calls and results that came before the reference."""
    words: str = ""
    """For a turn that is spoken, what to show for it. It is not sent."""
    barge_in_ms: float | None = None

    @property
    def is_backchannel(self) -> bool:
        return self.expect is not None and self.expect.yields is False

    @property
    def recorded_reply(self) -> Messages:
        return (*self.steps, *filter(None, [self.reference]))

    @classmethod
    def asking(cls, prompt: str) -> "CaseTurn":
        return cls(asking(prompt))

    @property
    def prompt(self) -> str:
        """The user's last words, or else the tools whose results the model is to answer from."""
        said = [message for message in self.messages if message.role != "system"]
        if not said or said[-1].role != "tool":
            return (said[-1].text if said else "") or self.words
        asked = [message.text for message in said if message.role == "user"][-1:]
        calls = next((message.calls for message in reversed(said) if message.calls), ())
        names = [call.name for call in calls] or [each.name for each in said if each.role == "tool"]
        return " ".join([*asked, f"[the result of {listed(list(dict.fromkeys(names)))}]"])


class Case(msgspec.Struct, frozen=True, omit_defaults=True):
    turns: Annotated[tuple[CaseTurn, ...], Meta(min_length=1)]
    id: str = ""
    """Without one, a case goes by its number."""
    scripted: bool = False
    """Each lane carries on from its own replies, and not from the recorded ones."""
    settings: Annotated[int, Meta(ge=0)] = 0
    """A position in `Cases.settings`, since many cases share one long system prompt."""

    def history(self, turn: int, replies: Sequence[Messages] = ()) -> Iterator[Message]:
        """All that is said before a turn, counted from 0. `replies` are the lane's own, for a script."""
        for index, earlier in enumerate(self.turns[:turn]):
            yield from earlier.messages
            if self.scripted:
                yield from replies[index] if index < len(replies) else ()
            else:
                yield from earlier.recorded_reply

    def conversation(self, turn: int, replies: Sequence[Messages] = ()) -> list[Message]:
        """All that is sent at a turn."""
        return [*self.history(turn, replies), *self.turns[turn].messages]

    def last_turn_only(self) -> "Case":
        """A recorded conversation as one request. A script has no replies to skip ahead with."""
        if self.scripted or len(self.turns) == 1:
            return self
        messages = tuple(self.conversation(len(self.turns) - 1))
        return replace(self, turns=(replace(self.turns[-1], messages=messages),))

    def logged_calls(self, turn: int, settings: Sequence[Settings]) -> list["LoggedCall"]:
        asked, said = self.turns[turn], self.conversation(turn)
        results = {each.call_id: each.text for each in asked.steps if each.role == "tool"}
        found: list[LoggedCall] = []
        for message in asked.recorded_reply:
            for call in message.calls:
                found.append(LoggedCall(call, fixed_arguments(call, said, settings), results.get(call.id)))
            # A lane does not see the logged calls of this turn, so it cannot copy from them.
            said += [message] if message.role == "tool" else []
        return found

    def expectation(
        self, turn: int, usual: Expect | None, settings: Sequence[Settings] = ()
    ) -> Expect | None:
        """The turn's own, else the race's `usual` one for a last turn, else the calls that were recorded.

        `settings` have the system prompts and tools, which show what a recorded call's arguments are.
        """
        asked = self.turns[turn]
        expect = asked.expect or (usual if turn == len(self.turns) - 1 else None)
        if asked.barge_in_ms is not None and not asked.is_backchannel:
            expect = replace(expect or Expect(), yields=True)
        if expect and expect.choice:
            options = dict(_OPTION.findall(asked.prompt))
            return replace(expect, options=options) if len(options) > 1 else expect
        # A logged task's calls are expected beside any other check, and a lone reply's only in place of one.
        is_checked = expect and (expect.tool is not None if asked.steps else expect.has_more_than_allowances)
        if is_checked or not any(message.calls for message in asked.recorded_reply):
            return expect
        logged = (ExpectedCall(each.call.name, each.fixed) for each in self.logged_calls(turn, settings))
        return replace(expect or Expect(), tool=tuple(logged))


class LoggedCall(NamedTuple):
    call: CalledTool
    fixed: dict[str, Any]
    """The arguments that another model must repeat."""
    result: str | None


class Cases(msgspec.Struct, frozen=True, dict=True):
    items: Annotated[tuple[Case, ...], Meta(min_length=1)]
    settings: tuple[Settings, ...] = (Settings(),)
    """The system prompts, tools and schemas that cases bring. They replace the race's."""
    tool_results: tuple[ToolResult, ...] = ()
    """For every case, after its own."""

    @classmethod
    def of(cls, prompts: Sequence[str]) -> "Cases":
        return cls(tuple(Case((CaseTurn.asking(prompt),)) for prompt in prompts))

    @cached_property
    def turns(self) -> list[CaseTurn]:
        """Those of every case."""
        return [turn for case in self.items for turn in case.turns]

    @cached_property
    def _offsets(self) -> list[int]:
        return list(accumulate((len(case.turns) for case in self.items), initial=0))

    @property
    def are_bare_prompts(self) -> bool:
        has_more = (
            len(turn.messages) > 1 or turn.expect or turn.reference or turn.words for turn in self.turns
        )
        return len(self.turns) == len(self.items) and not (self.has_tasks or any(has_more))

    @property
    def first_prompt(self) -> str:
        return self.items[0].turns[0].prompt

    @property
    def is_one_prompt(self) -> bool:
        """Whether its first prompt is all that there is to it."""
        return self == Cases.of([self.first_prompt])

    def with_turns(self, change: Callable[[CaseTurn], CaseTurn]) -> "Cases":
        items = (replace(case, turns=tuple(map(change, case.turns))) for case in self.items)
        return replace(self, items=tuple(items))

    def name(self, index: int) -> str:
        return self.items[index].id or str(index + 1)

    def expects(self, usual: Expect | None) -> bool:
        return any(case.expectation(turn, usual) for case in self.items for turn in range(len(case.turns)))

    def results_for(self, case: int, turn: int) -> tuple[ToolResult, ...]:
        """Empty unless the turn is a task."""
        return (*self.items[case].turns[turn].tool_results, *self.tool_results)

    @property
    def has_tasks(self) -> bool:
        return bool(self.tool_results) or any(turn.tool_results for turn in self.turns)

    @property
    def has_barge_ins(self) -> bool:
        return any(turn.barge_in_ms is not None for turn in self.turns)

    @property
    def has_references(self) -> bool:
        return any(turn.reference for turn in self.turns)

    def written_checks(self, usual: Expect | None) -> list[Expect]:
        """Every `expect` that the user gave, with the race's `usual` one."""
        return list(filter(None, (usual, *(turn.expect for turn in self.turns))))

    def requests_in(self, count: int) -> int:
        """The requests that this many cases take, going round again if need be."""
        laps, rest = divmod(count, len(self.items))
        return laps * self._offsets[-1] + self._offsets[rest]

    def locate(self, request: int) -> tuple[int, int, int]:
        """The lap, the case and the turn of a request. All count from 0."""
        lap, rest = divmod(request, self._offsets[-1])
        index = bisect_right(self._offsets, rest) - 1
        return lap, index, rest - self._offsets[index]
