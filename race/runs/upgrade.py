"""Turns what earlier releases stored into today's header and records. Nothing else knows the older forms."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count

import msgspec
from msgspec.structs import replace

from ...providers.request import Message
from ..plan.case import LETTERS, Cases, Expect, Messages
from ..plan.token_cap import TokenCap
from ..records import Header, Record, RoundBegan, StepBegan

_FIRST_FORMAT_WITH_CASES = 3
_GENERATED_PROMPT = "Write a long story that uses some of the words above. Do not stop early."


class _Exchange(msgspec.Struct):
    user: str
    assistant: str


class _OlderWorkload(msgspec.Struct):
    allow_cache: bool = False


class _OlderHeader(msgspec.Struct):
    """The fields that a header no longer has, and those that it used to lack."""

    histories: tuple[tuple[_Exchange, ...], ...] = ()
    workload: _OlderWorkload = msgspec.field(default_factory=_OlderWorkload)
    token_cap: TokenCap | None = None
    prompt_is_generated: bool | None = None
    sources: tuple[str, ...] | None = None


def _messages(history: Iterable[_Exchange]) -> Messages:
    pairs = ((Message("user", each.user), Message("assistant", each.assistant)) for each in history)
    return tuple(message for pair in pairs for message in pair)


def _as_choice(expect: Expect | None) -> Expect | None:
    letter = expect.contains[0] if expect and expect.contains else ""
    return Expect(choice=letter) if letter in LETTERS and expect == Expect(contains=(letter,)) else expect


def _with_choices(header: Header) -> Header:
    """Before there was `choice`, and before `sources`, a bare capital was stored as text to contain."""
    cases = header.cases and header.cases.with_turns(
        lambda turn: replace(turn, expect=_as_choice(turn.expect))
    )
    workload = replace(header.workload, expect=_as_choice(header.workload.expect))
    return replace(header, cases=cases, workload=workload)


def upgraded_header(header: Header, line: bytes) -> Header:
    """`line` is the stored header, from which `header` was decoded."""
    older = msgspec.json.decode(line, type=_OlderHeader)
    if older.histories:
        header = replace(header, earlier=tuple(map(_messages, older.histories)))
    if older.workload.allow_cache:
        header = replace(header, workload=replace(header.workload, cache=header.workload.cache or "all"))
    if older.token_cap is None:
        # `output_tokens` then took the place of `max_tokens`.
        drawn = header.workload.output_tokens
        header = replace(header, cap=TokenCap.of(None if drawn else header.settings.max_tokens, drawn))
    if older.prompt_is_generated is None:
        header = replace(header, prompt_is_generated=header.prompt == _GENERATED_PROMPT)
    if older.sources is None:
        header = _with_choices(header)
    if header.cases and header.cases.is_one_prompt:
        header = replace(header, prompt=header.cases.first_prompt, cases=None)
    return header


def with_cases_of_rounds(header: Header, records: Iterable[Record]) -> Header:
    """Before there were cases, a round that asked something new held its own prompt."""
    if header.streamrace >= _FIRST_FORMAT_WITH_CASES or header.load:
        return header
    prompts = {header.prompt: None}
    for record in records:
        if isinstance(record.event, RoundBegan) and record.event.prompt is not None:
            prompts[record.event.prompt] = None
    return replace(header, cases=Cases.of(list(prompts))) if len(prompts) > 1 else header


def upgraded_records(records: Iterable[Record], read_header: Callable[[], Header]) -> Iterator[Record]:
    """It reads the header only if a record needs it."""
    header, steps, positions = cache(read_header), count(), dict[str, int]()
    for record in records:
        event = record.event
        if type(event) is RoundBegan and event.prompt is not None and not event.follows:
            if not positions and (cases := header().cases):
                positions = {case.turns[0].prompt: index for index, case in enumerate(cases.items)}
            record = replace(record, event=replace(event, prompt=None, case=positions.get(event.prompt, 0)))
        elif type(event) is StepBegan and not event.levels and (load := header().load):
            # Every lane used to take the header's next level.
            levels = load.steps[next(steps) :][:1] * len(header().lanes)
            record = replace(record, event=replace(event, levels=levels))
        yield record
