"""What a run asked and what a lane answered, as text to show."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import count, groupby
from typing import Literal, NamedTuple

from ...common.text import counted, listed, one_line, printable
from ...providers.protocols.base.json_fields import encode_json
from ...providers.request import Message
from ..metrics.reply import parsed_arguments
from ..metrics.trace import Trace
from ..plan.workload import length_label
from ..records import Header
from ..runs.base import BaseRun
from ..runs.race_run import RaceRun, Round

SPOKEN_TURN = "A spoken question"
STEP_MARKS = {"thought": "▸", "said": "", "call": "→", "result": "←", "error": "←"}
_WORD = re.compile(r"\w+|\s+|.")
_MOST_WORDS_COMPARED, _CLOSE = 1500, 0.6


def opening_question(header: Header) -> str:
    if header.prompt_is_generated and header.workload.input_tokens:
        return f"Generated prompts of about {header.workload.input_tokens} tokens"
    if header.prompt_is_generated and (lengths := header.workload.lengths):
        return f"Generated prompts of about {listed(list(map(length_label, lengths)), most=8)} tokens"
    spoken = any(file.media_type.startswith("audio/") for file in header.attachments)
    return header.prompt or (SPOKEN_TURN if spoken else "")


def question_in(run: RaceRun, round_: Round | None) -> str:
    """A round's question. For speech, it is the transcript from the first lane that gives one."""
    heard = (f"“{words}”" for trace in (round_.traces if round_ else ()) if (words := trace.heard.strip()))
    prompt = round_.question.prompt if round_ else run.header.prompt
    if round_ and round_.length and run.header.prompt_is_generated:
        return f"A generated prompt of about {length_label(round_.length)} tokens"
    if round_ and (file := run.header.recordings.get(round_.question.key)) and prompt == f"[{file.name}]":
        return next(heard, f"{SPOKEN_TURN}, from {file.name}")
    if prompt != run.header.prompt:
        return prompt or next(heard, "") or (SPOKEN_TURN if round_ and round_.traces[0].spoke else "")
    return ("" if prompt else next(heard, "")) or opening_question(run.header)


def _are_tasks(run: BaseRun) -> bool:
    """It goes by the records, which hold no text."""
    return any(cell.tally.tasks and cell.tally.tasks == cell.tally.requests for cell in run.cells)


def workload_of(run: BaseRun) -> str:
    """How many questions there were, counted as the lanes' scores count them. Empty if there was one case."""
    cases = len(run.cases.items)
    # With its text left out, any case would pass for a bare prompt.
    are_prompts = run.cases.are_bare_prompts and run.cases.items[0].turns[0].messages
    noun = "task" if _are_tasks(run) else "prompt" if are_prompts else "case"
    if not isinstance(run, RaceRun):
        return counted(cases, noun) if cases > 1 else ""
    rounds = run.counted_rounds
    if (cases := len({round_.question.case for round_ in rounds})) < 2:
        return ""
    if len(rounds) != cases:
        are_distinct = len(rounds) == len({round_.question for round_ in rounds})
        noun = ("task" if noun == "task" else "question") if are_distinct else "round"
    checked = max(cell.tally.checked for cell in run.cells_at())
    return counted(len(rounds), noun) + (f" ({checked:,} checked)" if 0 < checked < len(rounds) else "")


def only_question(run: BaseRun) -> str:
    """The question, or the first of a conversation. Empty if there were several cases."""
    if workload_of(run):
        return ""
    if not isinstance(run, RaceRun) or (run.header.workload.lengths and run.header.prompt_is_generated):
        return opening_question(run.header)
    rounds = run.timed_rounds or run.rounds
    # Lanes may hear one recording differently from round to round, and the latest stands.
    latest = next((each for each in reversed(rounds) if each.question is rounds[0].question), None)
    return question_in(run, latest)


def text_of(message: Message) -> str:
    """A message of a conversation as printable text, with its files and tool calls described after it."""
    files = [f"[{file.kind}]" for file in message.attachments]
    calls = [f"→ {call.name}({encode_json(call.arguments)})" for call in message.calls]
    return printable("\n".join([message.text.strip(), *files, *calls]).strip())


class StepLine(NamedTuple):
    kind: Literal["thought", "said", "call", "result", "error"]
    text: str


def briefly(given: str, limit: int = 300) -> str:
    """A call's arguments or its result on one line. An object loses its braces, and its keys their quotes."""
    value = parsed_arguments(given) if len(given) < 100 * limit else given
    if isinstance(value, dict):
        texts = {key: each if isinstance(each, str) else encode_json(each) for key, each in value.items()}
        given = ", ".join(f"{key}: {text}" for key, text in texts.items())
    return one_line(given, limit)


def step_lines(step: Trace, limit: int = 300) -> Iterator[StepLine]:
    """One of a task's earlier steps: what it thought and said, each call, and its result."""
    if thought := step.reasoning.strip():
        yield StepLine("thought", one_line(thought, limit // 2))
    if said := step.text.strip():
        yield StepLine("said", one_line(said, limit))
    answered = step.tools_answered
    for index, (name, arguments) in enumerate(step.tool_calls):
        yield StepLine("call", f"{one_line(name, 60)}({briefly(arguments, 2 * limit)})")
        if answered and index < len(answered.results):
            kind = "error" if index in answered.unmatched else "result"
            yield StepLine(kind, briefly(answered.results[index], limit))


def steps_of(trace: Trace) -> str:
    """A task's steps before its last, as printable text."""
    lines = ((n, *line) for n, step in enumerate(trace.steps, start=1) for line in step_lines(step))
    return "\n".join(f"{n if kind == 'call' else ' '} {STEP_MARKS[kind]} {text}" for n, kind, text in lines)


def whole_reply_of(trace: Trace) -> str:
    return "\n".join(filter(None, [steps_of(trace), reply_of(trace)]))


def reply_of(trace: Trace) -> str:
    """A lane's answer as printable text, with any tool calls or embedding described after it."""
    calls = [f"→ {call}" for call in trace.written_calls]
    vector = [f"A vector of {trace.dimensions:,} dimensions."] if trace.dimensions else []
    return printable("\n".join([trace.text.strip(), *calls, *vector]).strip())


def reference_of(run: RaceRun, round_: Round) -> str:
    return text_of(reference) if (reference := run.reference_in(round_)) else ""


def beside_reference(run: RaceRun, round_: Round, lane: int) -> list[tuple[str, bool]]:
    """A lane's reply. If it did not pass, the words that its reference lacks are marked."""
    trace = round_.traces[lane]
    reference = reference_of(run, round_) if trace.passed is False else ""
    return _marked_words(reply_of(trace), reference) if reference else [(reply_of(trace), False)]


def _marked_words(text: str, other: str) -> list[tuple[str, bool]]:
    """The text in stretches, each with whether the other lacks it, if the two are close."""
    ours, theirs = (_WORD.findall(each) for each in (text, other))
    if max(len(ours), len(theirs)) > _MOST_WORDS_COMPARED:
        return [(text, False)]
    first, second = ([word.casefold() for word in each if word.strip()] for each in (ours, theirs))
    matcher = SequenceMatcher(a=first, b=second, autojunk=False)
    if matcher.ratio() < _CLOSE:
        return [(text, False)]
    shared = {start + n for start, _, size in matcher.get_matching_blocks() for n in range(size)}
    positions = count()
    stretches = groupby(ours, lambda word: bool(word.strip()) and next(positions) not in shared)
    return [("".join(words), differs) for differs, words in stretches]
