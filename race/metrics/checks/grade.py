"""The checks of one reply. Each yields a sentence for whatever does not hold."""

import math
from collections import Counter
from collections.abc import Container, Iterator
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from ....common.text import counted, duration, excerpt, listed
from ....providers.protocols.base.json_fields import encode_json
from ....providers.request import Settings
from ...plan.case import Expect, ExpectedCall
from ...records import Grade
from ..reply import parsed_calls
from ..trace import Trace
from .json_values import includes, json_in
from .time_limit import apply_rule

Calls = list[tuple[str, Any]]

_UNCHECKED = Grade()
_NO_CALLS = {"tool": None, "may_call": (), "not_tool": (), "yields": None}


def grade(
    trace: Trace,
    expect: Expect | None,
    settings: Settings,
    knows_tools: bool = True,
    tools_with_results: Container[str] = (),
) -> Grade:
    """`knows_tools` is false for a lane that was offered tools that `settings` does not list."""
    every, last = parsed_calls(trace.every_call), parsed_calls(trace.tool_calls)
    expect = _what_can_be_told(trace, expect) if expect and trace.speaks and trace.answered else expect
    has_form = settings.forces_call or settings.json_output or trace.is_task or (every and knows_tools)
    if not expect and (trace.was_interrupted or not has_form):
        return _UNCHECKED
    failed: list[str] = []
    if trace.status == "ok" and trace.is_task and last and not (trace.capped or trace.was_interrupted):
        failed.append(_out_of_steps(trace, every))
    elif trace.status == "ok":
        # A task may recover from a call that got an error, so that call counts neither for it nor against it.
        unmatched = parsed_calls(trace.unmatched_calls)
        errors = [call for call in unmatched if call[0] in tools_with_results or not expect]
        calls, answer = [call for call in every if call not in errors], trace.text.strip()
        failed += _call_faults(calls, settings) if knows_tools else ()
        failed += _json_faults(answer, expect or Expect(), settings, is_call=bool(last))
        if expect:
            failed += _expected_call_faults(calls, expect.tool or (), errors, trace.is_task)
            failed += _unwanted_call_faults(every, expect, trace.is_task)
            failed += _yield_faults(trace, expect.yields)
            failed += _text_faults(answer, expect)
            failed += _number_faults(answer, expect.number) if expect.number is not None else ()
            failed += _choice_faults(answer, expect) if expect.choice else ()
            if trace.capped and expect.forbids and not failed:
                failed.append("The reply was cut off, so the rest of it could hold what it must not.")
        if failed:
            failed[:0] = (_matched_nothing(call) for call in errors if call[0] not in dict(calls))
    names_only = bool(expect and expect.is_names_only)
    calls_only = bool(trace.is_task and expect and replace(expect, **_NO_CALLS) == Expect())
    checked = "answer" if expect else "form"
    return Grade(checked, tuple(dict.fromkeys(failed)), names_only, calls_only=calls_only)


def _what_can_be_told(trace: Trace, expect: Expect) -> Expect | None:
    """Speech may have no transcript, be cut off by the caller, or be over too soon to be cut into."""
    if not (trace.yielding and trace.yielding.fair):
        expect = replace(expect, yields=None)
    calls = {name: getattr(expect, name) for name in ("tool", "may_call", "not_tool")}
    if trace.was_interrupted:
        expect = Expect(yields=expect.yields, not_tool=expect.not_tool, not_contains=expect.not_contains)
    if not trace.text.strip() and not trace.tool_calls:
        expect = Expect(yields=expect.yields, **({} if trace.was_interrupted else calls))
    return None if expect == Expect() else expect


def _yield_faults(trace: Trace, wanted: bool | None) -> Iterator[str]:
    if (yielding := trace.yielding) and wanted is not None and yielding.yielded != wanted:
        talked_on = f"It talked on for {duration(yielding.ms or 0)} after the caller cut in."
        yield talked_on if wanted else "It stopped, where it should have gone on."


def _matched_nothing(call: tuple[str, Any]) -> str:
    return f"Its call of {excerpt(call[0], 60)} with {_shown(call[1])} matched no result."


def _out_of_steps(trace: Trace, calls: Calls) -> str:
    (name, arguments), times = Counter((name, _shown(given)) for name, given in calls).most_common(1)[0]
    loop = f", and called {excerpt(name, 60)} with {arguments} {times} times" if times > 1 else ""
    return f"It was still calling tools after {counted(len(trace.steps) + 1, 'step')}{loop}."


def _quoted(text: str) -> str:
    return f"“{excerpt(text, 80)}”"


def _shown(value: Any) -> str:
    return excerpt(encode_json(value), 160)


def _text_faults(answer: str, expect: Expect) -> Iterator[str]:
    from .words import Reading  # Its patterns take a while to compile, and many races check nothing.

    text = Reading(answer)
    yield from (f"The answer lacks {_quoted(each)}." for each in expect.contains if not text.mentions(each))
    for each in filter(text.mentions, expect.not_contains):
        yield f"The answer has {_quoted(each)}, which it must not."
    if expect.equals is not None and not text.equals(expect.equals):
        yield f"The answer is not exactly {_quoted(expect.equals)}."
    if expect.regex is not None and (finding := apply_rule("pattern", expect.regex, answer)[0]) != "holds":
        verb = "took too long on" if finding == "too slow" else "is not found in"
        yield f"The pattern {_quoted(expect.regex)} {verb} the answer."


def _number_faults(answer: str, wanted: float) -> Iterator[str]:
    from .final_number import final_number

    if (number := final_number(answer)) is None or math.isnan(number):
        verb = "has no" if number is None else "settles on no one"
        yield f"The answer {verb} number; expected {wanted:.15g}."
    elif not math.isclose(number, wanted, rel_tol=1e-14):
        yield f"The answer's number is {number:.15g}, not {wanted:.15g}."


def _choice_faults(answer: str, expect: Expect) -> Iterator[str]:
    from .choice import final_choice

    if (choice := final_choice(answer, expect.options)) != expect.choice:
        yield f"The answer settles on {choice or 'no one option'}; expected {expect.choice}."


def _schema_faults(value: Any, schema: dict[str, Any], what: str, expected: bool = False) -> Iterator[str]:
    """Vendors take schemas that are not valid JSON Schema. Unless one was `expected`, it is passed over."""
    finding, detail = apply_rule("schema", encode_json(schema), encode_json(value))
    if finding == "too slow":
        yield f"The schema took too long on {what}."
    elif finding == "fails":
        yield f"{what[0].upper()}{what[1:]} does not fit its schema: {detail}."
    elif finding == "unusable" and expected:
        yield f"The schema could not be applied to {what}: {detail}."


def _json_faults(answer: str, expect: Expect, settings: Settings, is_call: bool) -> Iterator[str]:
    """Of the form that the request asked for, and of the value that was expected."""
    form = None if is_call else settings.json_output
    if not form and expect.json is UNSET and expect.schema is None:
        return
    try:
        value = json_in(answer, fence_allowed=not settings.json_output)
    except ValueError:
        fenced = settings.json_output and answer.startswith("```")
        yield f"The answer is not valid JSON{': it is in a code fence' if fenced else ''}."
        return
    if form and isinstance(form, dict):
        yield from _schema_faults(value, form, "the answer")
    elif form and not isinstance(value, dict):
        yield "The answer is JSON, but not an object."
    if expect.json is not UNSET and not includes(value, expect.json):
        yield f"The answer's JSON does not include {_shown(expect.json)}."
    if expect.schema is not None:
        yield from _schema_faults(value, expect.schema, "the answer", expected=True)


def _call_faults(calls: Calls, settings: Settings) -> Iterator[str]:
    choice = settings.tool_choice
    tools = {tool.name: tool for tool in settings.tools or () if choice != "none"}
    for name, arguments in calls:
        if name not in tools:
            yield f"It called {_quoted(name)}, a tool that was not offered."
        elif not isinstance(arguments, dict):
            yield f"The call of {name} has arguments that are not a JSON object."
        elif schema := tools[name].parameters:
            yield from _schema_faults(arguments, schema, f"the call of {name}")
    if choice == "required" and not calls:
        yield "It called no tool, though one was required."
    elif choice in tools and choice not in ("auto", "required") and choice not in dict(calls):
        yield f"It did not call {choice}, though that tool was forced."


def _names(calls: Calls) -> str:
    return listed([excerpt(name, 60) for name in dict(calls)] or ["no tool"])


def _fitting(calls: Calls, wanted: ExpectedCall) -> Calls:
    named = (call for call in calls if call[0] == wanted.name)
    return [call for call in named if not wanted.arguments or includes(call[1], wanted.arguments)]


def _expected_call_faults(
    calls: Calls, wanted: tuple[ExpectedCall, ...], errors: Calls, in_task: bool
) -> Iterator[str]:
    spare = list(calls)
    # The hardest to fit go first, so that a loose one does not take the only call that fits them.
    for each in sorted(wanted, key=lambda each: len(_fitting(calls, each))):
        if fitting := _fitting(spare, each):
            spare.remove(fitting[0])
        elif tried := _fitting(errors, ExpectedCall(each.name)):
            yield _matched_nothing(tried[0])
        elif named := _fitting(spare, ExpectedCall(each.name)):
            unwanted = (call for call in named if not any(_fitting([call], other) for other in wanted))
            given = next(unwanted, named[0])[1]
            yield f"It called {each.name} with {_shown(given)}; expected {_shown(each.arguments)}."
        elif in_task and each.name not in dict(calls):
            arguments = f" with {_shown(each.arguments)}" if each.arguments else ""
            yield f"It never called {each.name}{arguments}."
        else:
            another = "another call of " if each.name in dict(calls) else ""
            yield f"It called {_names(calls)}; expected {another}{each.name}."


def _unwanted_call_faults(calls: Calls, expect: Expect, in_task: bool) -> Iterator[str]:
    wanted = {each.name for each in expect.tool or ()}
    others = [call for call in calls if call[0] not in (*wanted, *expect.may_call, *expect.not_tool)]
    if forbidden := [call for call in calls if call[0] in expect.not_tool]:
        yield f"It called {_names(forbidden)}, which it must not."
    # Where a lone reply lacks a wanted call, that sentence has already named the calls that were made.
    if others and (expect.tool is not None or expect.may_call) and (in_task or wanted <= dict(calls).keys()):
        allowed = listed([*sorted(wanted), *expect.may_call] or [""])
        yield f"It called {_names(others)}; expected {f'only {allowed}' if allowed else 'no call'}."
