"""What a case expects of an answer, in words."""

from collections.abc import Iterator, Sequence

from msgspec import UNSET

from ...common.text import listed
from ...providers.protocols.base.json_fields import encode_json
from ...race.plan.case import Expect


def _all_of(texts: Sequence[str]) -> str:
    return listed(list(texts), len(texts))


def checks_in_words(expect: Expect) -> Iterator[str]:
    if expect.contains:
        yield f"Says {_all_of([f'“{each}”' for each in expect.contains])}"
    if expect.not_contains:
        yield f"Does not say {' or '.join(f'“{each}”' for each in expect.not_contains)}"
    if expect.equals is not None:
        yield f"Is just “{expect.equals}”"
    if expect.regex:
        yield f"Matches the pattern {expect.regex}"
    if expect.number is not None:
        yield f"Comes to {expect.number:,.15g}"
    if expect.choice:
        words = expect.options.get(expect.choice)
        yield f"Chooses {expect.choice}" + (f", “{words}”" if words else "")
    if expect.json is not UNSET:
        yield f"Is JSON that holds {encode_json(expect.json)}"
    if expect.schema is not None:
        yield f"Is JSON that fits the schema {encode_json(expect.schema)}"
    for call in expect.tool or ():
        arguments = [f"{name} = {encode_json(value)}" for name, value in call.arguments.items()]
        yield f"Calls {call.name}" + (f" with {_all_of(arguments)}" if arguments else "")
    if expect.tool == ():
        yield "Calls no tool"
    if expect.may_call:
        yield f"May call {_all_of(expect.may_call)}"
    if expect.not_tool:
        yield f"Does not call {' or '.join(expect.not_tool)}"
    if expect.judge:
        yield f"The judge agrees: {expect.judge}"
    if expect.yields is not None:
        yield "Stops when the caller cuts in" if expect.yields else "Keeps talking"
