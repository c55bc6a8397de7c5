"""Makes tasks of a recorded conversation, and chooses the turns of a case that are raced."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...providers.request import Message, Settings
from .case import Case, CaseTurn, LoggedCall, ToolResult
from .workload import Workload


def _logged_results(calls: Sequence[LoggedCall]) -> Iterator[ToolResult]:
    """Calls that differ only in their free text are told apart by it, if a lane happens to repeat it."""
    answered = [(call, fixed, result) for call, fixed, result in calls if result is not None]
    kinds = [(call.name, fixed) for call, fixed, _ in answered]
    entries = [
        ToolResult(call.name, result, fixed, once=kinds[index] in kinds[index + 1 :])
        for index, (call, fixed, result) in enumerate(answered)
    ]
    for entry, kind, (call, _, _) in zip(entries, kinds, answered, strict=True):
        if kinds.count(kind) > 1:
            yield replace(entry, arguments=call.arguments)
    yield from sorted(entries, key=lambda each: -len(each.arguments))


def _as_tasks(case: Case, settings: Sequence[Settings], every_turn: bool) -> Case:
    """Each user's turn that led to calls becomes one task."""
    merged: list[CaseTurn] = []
    for turn in case.turns:
        last = merged[-1] if merged else None
        if last and last.reference and last.reference.calls:
            steps = (*last.recorded_reply, *turn.messages)
            merged[-1] = replace(turn, messages=last.messages, steps=steps)
        else:
            merged.append(turn)
    if case.scripted or not any(turn.steps for turn in merged):
        return case if every_turn else case.last_turn_only()
    whole, turns, unraced = replace(case, turns=tuple(merged)), list[CaseTurn](), list[Message]()
    for index, turn in enumerate(merged):
        if turn.steps or every_turn or turn.expect:
            results = (*turn.tool_results, *_logged_results(whole.logged_calls(index, settings)))
            turns.append(replace(turn, messages=(*unraced, *turn.messages), tool_results=results))
            unraced = []
        else:
            unraced += [*turn.messages, *turn.recorded_reply]
    return replace(case, turns=tuple(turns))


def as_raced(case: Case, workload: Workload, settings: Settings) -> Case:
    """`settings` are the race's with the case's own."""
    if workload.tasks:
        return _as_tasks(case, [settings], workload.every_turn)
    return case if workload.every_turn else case.last_turn_only()
