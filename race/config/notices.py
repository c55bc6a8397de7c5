"""What a user should hear about their race before any request leaves."""

from collections.abc import Iterator

from ...common.limits import MAX_ROUNDS
from ...common.text import counted, excerpt
from ..plan.plan import Plan
from ..plan.workload import Length
from .cases.given import GivenCases
from .expectations import schema_fault
from .setup import Setup

_MOST_SCHEMAS = 5


def notices(setup: Setup, plan: Plan) -> list[str]:
    found, given = [*setup.notices, *_unusable_schemas(plan)], setup.cases
    if "," in (written := plan.workload.input_tokens or "") and ":" not in written:
        found.append(
            f"--input-tokens {written} is one length, of {Length.parse(written).mean:,} tokens. "
            "To race several, use --lengths."
        )
    if given and not given.are_typed:
        found += [*given.notices, *_about_the_race(given, plan), *_tools_not_offered(given, plan)]
    return found


def _unusable_schemas(plan: Plan) -> Iterator[str]:
    """Vendors take some that are not valid JSON Schema, so they are sent all the same."""
    schemas = [("A reply", each.json_output) for each in plan.every_settings]
    for each in plan.every_settings:
        schemas += [(f"A call of {tool.name}", tool.parameters) for tool in each.tools or ()]
    faults = {what: fault for what, schema in schemas if (fault := schema_fault(schema))}
    for what, fault in list(faults.items())[:_MOST_SCHEMAS]:
        yield f"{what} is not checked against its schema, since {fault}"


def _about_the_race(given: GivenCases, plan: Plan) -> Iterator[str]:
    cases = plan.cases
    if len(given.items) > plan.rounds and not plan.load:
        advice = " Without a number of rounds, each is raced once." if plan.rounds < MAX_ROUNDS else ""
        yield f"The rounds reach only {plan.rounds:,} of the {len(given.items):,} cases.{advice}"
    systems = (cases.settings[case.settings].system for case in cases.items)
    own = sum(system not in (None, plan.settings.system) for system in systems)
    if own and plan.settings.system:
        yield f"In {counted(own, 'case')}, the case's own system prompt is sent in place of the race's."
    if given.origin == "cases" and len(given.items) == 1 and not cases.has_references:
        return  # It is a script's `messages`, which are asked as a prompt is.
    if given.are_for_testing and not (plan.judge or cases.expects(plan.workload.expect)):
        if cases.has_references:
            yield (
                "The cases' recorded answers are references, which only --judge reads. "
                'To check for a word or number in an answer, give it as "expect".'
            )
        else:
            flag = "--expect" if plan.against is None else "--judge"
            yield f'No case says what a right answer is. Add "expect" to the cases, or give {flag}.'
    logs = [case for case in given.items[: len(cases.items)] if not case.scripted]
    longer = sum(len(case.turns) > 1 for case in logs)
    has_results = any(each.role == "tool" for case in logs for turn in case.turns for each in turn.messages)
    if has_results and not cases.has_tasks:
        yield "The log has tool calls with their results. --tasks races each as a whole task."
    if longer * 2 > len(logs) and not (plan.workload.every_turn or plan.workload.tasks):
        left_out = counted(sum(len(case.turns) - 1 for case in logs), "earlier turn")
        yield f"Only the last turn of each conversation is raced. --every-turn adds the {left_out}."


def _tools_not_offered(given: GivenCases, plan: Plan) -> Iterator[str]:
    for index, case in enumerate(plan.cases.items):
        expected = (case.expectation(turn, plan.workload.expect) for turn in range(len(case.turns)))
        names = [call.name for expect in expected if expect for call in expect.tool or ()]
        offered = {tool.name for tool in plan.tools_offered(index)} if names else ()
        if missing := [name for name in names if name not in offered]:
            yield (
                f"{given.places[index]}: a call of {excerpt(missing[0], 60)} is expected, but that tool "
                "is not offered, so no lane can pass. Give the tools in the case, or with --tools."
            )
            return
