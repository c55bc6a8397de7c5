"""Refuses a plan whose parts do not fit together, before any request leaves."""

from collections.abc import Sequence
from typing import Any

from ...common.errors import InputError, did_you_mean, located
from ...common.text import excerpt
from ...providers.protocols.base.json_fields import encode_json
from ...providers.request import Settings, Tool
from ..figures.definitions import PASS_RATE
from ..figures.requirements import parse_requirement
from ..plan.case import Cases
from ..plan.plan import Plan
from .cases.given import GivenCases
from .cases.tool_results import GivenResults
from .expectations import schema_fault


def check_plan(plan: Plan, given: GivenCases, shared: GivenResults | None, watched: bool) -> None:
    """`given` has the cases that are not raced too. In a `watched` race, a later prompt may bring checks."""
    # The first case with each set of settings stands for the rest.
    firsts = {case.settings: index for index, case in reversed(list(enumerate(plan.cases.items)))}
    for index in firsts.values():
        with located(given.place(index) if len(given.items) > 1 else ""):
            for lane in range(len(plan.lanes)):
                _check_tool_choice(plan.settings_of(lane, index))
    _check_tasks(plan, given, shared)
    _check_calls(plan)
    check_marking(plan, given, watched)


def check_marking(plan: Plan, given: Cases, watched: bool = False) -> None:
    """The part that still matters once the answers are in."""
    _check_forbidden_tools(plan, given)
    _check_judging(plan, watched)
    _check_limits(plan, watched)


def _every_tool(plan: Plan, given: Cases) -> list[Tool] | None:
    """None if they cannot be known, since a lane's `extra_body` has tools."""
    if any("tools" in (lane.entry.options.extra_body or {}) for lane in plan.lanes):
        return None
    return [tool for each in (*plan.every_settings, *given.settings) for tool in each.tools or ()]


def _check_tool_choice(settings: Settings) -> None:
    choice, names = settings.tool_choice, [tool.name for tool in settings.tools or ()]
    if choice in (None, "auto", "none", *names):
        return
    if not names:
        raise InputError(f"tool_choice is {choice!r}, but there are no tools. Give a tools file.")
    if choice != "required":
        raise InputError(f"tool_choice is {choice!r}, but the tools are: {', '.join(names)}.")


def _check_forbidden_tools(plan: Plan, given: Cases) -> None:
    """A misspelt `not_tool` would pass every answer."""
    if (tools := _every_tool(plan, given)) is None:
        return
    offered = {tool.name for tool in tools}
    forbidden = [name for expect in given.written_checks(plan.workload.expect) for name in expect.not_tool]
    for key, names in (("not_tool", forbidden), ("may_call", plan.workload.may_call)):
        for name in (name for name in names if name not in offered):
            if (advice := did_you_mean(name, offered)) or key == "not_tool":
                raise InputError(f"{key} names {excerpt(name, 60)!r}, but no such tool is offered.{advice}")


def _check_tasks(plan: Plan, given: GivenCases, shared: GivenResults | None) -> None:
    cases = plan.cases
    if plan.workload.tasks and not (cases.has_tasks or given.are_typed):
        raise InputError("--tasks needs recorded conversations in which a tool is called and has a result.")
    if not cases.has_tasks:
        return
    if unfit := next((lane for lane in plan.lanes if lane.api == "embeddings"), None):
        raise InputError(f"{unfit.name} cannot race a task: it calls no tools.")
    if (every_tool := _every_tool(plan, given)) is None:
        return
    for place, entry in zip(shared.places, shared.entries, strict=True) if shared else ():
        with located(place):
            _check_result(entry.tool, entry.arguments, every_tool)
    for index, case in enumerate(cases.items):
        offered = plan.tools_offered(index)
        with located(given.place(index)):
            for number, turn in enumerate(case.turns):
                for entry in turn.tool_results:
                    # A log's own calls need not have fitted their schemas.
                    _check_result(entry.tool, {} if turn.steps else entry.arguments, offered)
                expect = case.expectation(number, plan.workload.expect)
                answered = {each.tool for each in cases.results_for(index, number)}
                for call in expect.tool or () if expect and answered and not turn.steps else ():
                    if call.name not in answered:
                        raise InputError(
                            f"a call of {excerpt(call.name, 60)} is expected, but tool_results has no result "
                            f"for it.{did_you_mean(call.name, answered)}"
                        )


def _check_result(name: str, arguments: dict[str, Any], offered: Sequence[Tool]) -> None:
    """A lane can call only a tool that it is offered, with arguments that fit its schema."""
    schemas = [tool.parameters or {} for tool in offered if tool.name == name]
    if not schemas:
        advice = did_you_mean(name, [tool.name for tool in offered]) or " Give the tools with --tools."
        raise InputError(f"there is a result for {excerpt(name, 60)!r}, but no such tool is offered.{advice}")
    if arguments and all(misfits := [_misfit(arguments, schema) for schema in schemas]):
        raise InputError(f"a result for {name} can never match: {misfits[0]}")


def _misfit(arguments: dict[str, Any], schema: dict[str, Any]) -> str:
    from ..metrics.checks.schemas import misfit_of_part

    known = schema.get("properties")
    if isinstance(known, dict) and not (
        schema.get("additionalProperties") or schema.get("patternProperties")
    ):
        for name in (name for name in arguments if name not in known):
            return f"the tool has no argument {excerpt(name, 40)!r}.{did_you_mean(name, known)}"
    cause = "" if schema_fault(schema) else misfit_of_part(encode_json(schema), arguments)
    return cause and f"{cause}."


def _check_calls(plan: Plan) -> None:
    turns = plan.cases.turns
    if any(file.kind == "audio" for file in plan.attachments) and any(turn.words for turn in turns):
        raise InputError("The race has a recording, and its turns are spoken too. Leave out one of them.")
    for lane in plan.lanes:
        if plan.cases.has_barge_ins and not lane.speaks:
            raise InputError(f"{lane.name} does not speak, so it cannot be interrupted. Add --voice.")
        if lane.always_listens and any(turn.messages and turn.messages[-1].text.strip() for turn in turns):
            raise InputError(f"{lane.name} takes no typed turn. Add --speak, or give it a recording alone.")


def _check_judging(plan: Plan, watched: bool) -> None:
    has_criteria = any(expect.judge for expect in plan.cases.written_checks(plan.workload.expect))
    if plan.load and (plan.judge or plan.against is not None or has_criteria):
        raise InputError(
            "A load test keeps no answers, so it takes no judge and no lane to replace. Race the cases with "
            "`streamrace run`, or turn these off with --set judge= --set against=."
        )
    if has_criteria and not plan.judge:
        raise InputError('A case expects "judge", but there is no judge. Name one with --judge LANE.')
    if plan.against is not None and (len(plan.lanes) < 2 or plan.workload.lengths):
        raise InputError("--against needs another lane to compare, and does not go with --lengths.")
    if plan.judge and not (watched or has_criteria or plan.against is not None or plan.cases.has_references):
        raise InputError(
            "The judge has nothing to hold an answer to. Give cases with recorded replies, "
            'an "expect" with "judge", or --against LANE.'
        )


def _check_limits(plan: Plan, watched: bool) -> None:
    goodput = plan.load and plan.load.goodput
    has = {"a load test": plan.load, "--goodput": goodput, "--goodput, or checks": goodput or plan.has_checks}
    for figure in (parse_requirement(text).figure for text in plan.workload.require):
        if figure is PASS_RATE and not (plan.has_checks or watched):
            raise InputError(
                'pass_rate needs something to check. Give --expect, or cases that have "expect".'
            )
        if figure.needs and not (plan.load and has[figure.needs]):
            raise InputError(f"A limit on {figure.key} needs {figure.needs if plan.load else 'a load test'}.")
