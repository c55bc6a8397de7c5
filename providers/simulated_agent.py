"""Decides a simulated lane's next step with tools, by matching words. It never sees what is expected."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..common.text import excerpt
from .protocols.base.json_fields import Json, dig, try_json
from .request import Message, Request, Tool

_MOST_STEPS = 8
_LAST_STEP_OF_CHECKS = 6
_MOST_VALUES = 4
_LONGEST_TEXT = 2000
_READS = re.compile(r"find|get|check|look|search|list|track|read|show|query", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|whichever)\b([^,]*)", re.IGNORECASE)
_COMMON_WORD = re.compile(
    r"(?i)an[dy]|are|but|can|for|from|ha(s|ve)|how|its|not|one|th(at|e|em|en|is)|was|what|will|with|your?"
    r"|(get|give|say|tell)s?"
)
# What stands for a value when the schema does not say how to recognise one, likeliest first.
_GUESSES = (r'"([^"]+)"', r"\b([A-Z]+-?\d[\w-]*)", r"(?<=[a-z,] )([A-Z][a-z]+)", r"(.+)")


class Habits(NamedTuple):
    in_parallel: bool = False
    double_checks: bool = False
    slips: float = 0
    """The chance, at each step, of getting an argument wrong or stopping early."""


class Call(NamedTuple):
    name: str
    arguments: Json


class Step(NamedTuple):
    calls: list[Call]
    thought: str
    answer: str = ""


def next_step(request: Request, habits: Habits) -> Step:
    task = _Task(request)
    calls = task.due_calls() if task.steps < _MOST_STEPS else []
    if not calls and habits.double_checks and task.steps < _LAST_STEP_OF_CHECKS:
        calls = [call for call in task.made if _READS.match(call.name) and task.made.count(call) == 1]
    calls = calls if habits.in_parallel else calls[:1]
    # Seeded by the work alone, so that a case goes the same way in every race.
    luck = random.Random(repr([task.made, calls]))
    if calls and luck.random() < habits.slips:
        calls = [] if task.steps and luck.random() < 1 / 3 else [_mistyped(calls[0]), *calls[1:]]
    seen = f"The last result was: {task.lines[-1]}" if task.lines else "Nothing is known yet"
    plan = " and ".join(f"call {call.name}" for call in calls) or "answer"
    thought = f"Simulated thought. {seen.rstrip('.')}. The next thing to do is to {plan}."
    found = "".join(f"\n- {line}" for line in dict.fromkeys(task.lines)) or "\nNo tool seemed to fit."
    return Step(calls, thought, "" if calls else f"A **simulated** answer, which no model wrote:\n{found}")


class _Task:
    """The user's last message, and what has happened since."""

    def __init__(self, request: Request) -> None:
        start = max((at for at, each in enumerate(request.messages) if each.role == "user"), default=0)
        prompt, *since = request.messages[start:]
        self.prompt = prompt.text[-_LONGEST_TEXT:]
        self.tools = () if request.settings.tool_choice == "none" else request.settings.tools or ()
        self.steps = sum(each.role == "assistant" for each in since)
        self.made: list[Call] = []
        self.facts: list[Json] = []
        """For each call that worked, its arguments, the fields of its result, and the fact that led to it."""
        self.lines: list[str] = []
        calls: dict[str, Call] = {}
        for each in since:
            calls |= {call.id: Call(call.name, call.arguments) for call in each.calls}
            if call := calls.get(each.call_id):
                self.made.append(call)
                self._read_result(call, each)

    def _read_result(self, call: Call, result: Message) -> None:
        fields = dict(_fields(try_json(result.text) or result.text))
        if not result.is_error:
            causes = (fact for fact in self.facts if any(a in fact.items() for a in call.arguments.items()))
            self.facts.append(next(causes, {}) | call.arguments | fields)
        subject = next(iter(call.arguments.values()), call.name)
        said = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in fields.items())
        self.lines.append(excerpt(f"{subject}: {said}", 200))

    def due_calls(self) -> list[Call]:
        """The calls that are asked for and can be made. One with a condition waits for all the others."""
        plain: list[Call] = []
        conditional: list[Call] = []
        own_words = _own_words(self.tools)
        for sentence in re.split(r"(?<=[.?!;])\s+|\n", self.prompt):
            condition = _CONDITION.search(sentence)
            wanted = _words(condition[1]) if condition else set()
            facts = [fact for fact in self.facts if not condition or wanted & _words(str([*fact.values()]))]
            asked = _words(_CONDITION.sub("", sentence))
            for tool, words in zip(self.tools, own_words, strict=True):
                if asked & words and (facts or not condition):
                    (conditional if condition else plain).extend(self._calls_of(tool, sentence, facts))
        for fact in self.facts:
            for tool in self.tools:
                if tool.name in str([*fact.values()]):
                    plain += self._calls_of(tool, "", [fact])
        due = ([call for call in calls if call not in self.made] for calls in (plain, conditional))
        return [*{repr(call): call for call in next(filter(None, due), [])}.values()]

    def _calls_of(self, tool: Tool, sentence: str, facts: list[Json], may_ask: bool = True) -> list[Call]:
        """One for each value that fits, after the calls of any tool that says that it gives such values."""
        earlier: list[Call] = []
        columns: dict[str, list[Any]] = {}
        required = dig(tool.parameters, "required")
        for name, schema in _properties(tool).items():
            known = [fact[name] for fact in facts if name in fact]
            values = _fitting(schema, sentence) or known or _fitting(schema, self.prompt)
            if isinstance(required, list) and name in required and not _fitting(schema, self.prompt):
                if source := next((each for each in self.tools if _gives(each, name)), None):
                    earlier += self._calls_of(source, sentence, facts, False) if may_ask else []
                    if not values:
                        return earlier
                values = values or [_guess(schema, sentence or self.prompt)]
            if values:
                columns[name] = [*{repr(value): value for value in values}.values()][:_MOST_VALUES]
        return earlier + [
            Call(tool.name, {name: values[row % len(values)] for name, values in columns.items()})
            for row in range(max(map(len, columns.values()), default=1))
        ]


def _own_words(tools: tuple[Tool, ...]) -> list[set[str]]:
    """For each tool, the words that only its name has, and those that only its description has."""
    pairs = [(_words(tool.name), _words(tool.description)) for tool in tools]
    named = Counter(word for name, _ in pairs for word in name)
    described = Counter(word for _, text in pairs for word in text)
    return [
        {word for word in name if named[word] == 1}
        | {word for word in text if described[word] == 1 and not named[word]}
        for name, text in pairs
    ]


def _gives(tool: Tool, field: str) -> bool:
    return field not in _properties(tool) and field in re.findall(r"\w+", tool.description)


def _properties(tool: Tool) -> Json:
    return found if isinstance(found := dig(tool.parameters, "properties"), dict) else {}


def _words(text: str) -> set[str]:
    words = re.findall(r"[A-Za-z][a-z]{2,}", text[:_LONGEST_TEXT])
    return {word.lower().removesuffix("s") for word in words if not _COMMON_WORD.fullmatch(word)}


def _fields(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The values in a result, at any depth. Of a list, only the first item is read."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, key)
    elif isinstance(value, list):
        yield from _fields(value[0] if value else "none", name)
    else:
        yield name, value


def _fitting(schema: Any, text: str) -> list[Any]:
    """The words that the schema's enum or pattern picks out."""
    words = [word.strip(".") for word in re.findall(r"[\w@.+-]{1,40}", text)]
    if isinstance(members := dig(schema, "enum"), list):
        return [member for member in members if str(member).lower() in map(str.lower, words)]
    with suppress(re.error, TypeError):  # It has no pattern, or one that Python cannot read.
        return [*filter(re.compile(dig(schema, "pattern")).fullmatch, words)]
    return []


def _guess(schema: Any, text: str) -> Any:
    if isinstance(members := dig(schema, "enum"), list) and members:
        return members[0]
    if (kind := dig(schema, "type")) in ("integer", "number"):
        return int(found[0]) if (found := re.search(r"(?<![\w-])\d{1,9}\b", text)) else 1
    if kind in ("boolean", "array", "object"):
        return {"boolean": True, "array": [], "object": {}}[kind]
    return next((found[1] for each in _GUESSES if (found := re.search(each, text))), "")


def _mistyped(call: Call) -> Call:
    """The call with the last character of its first text left out."""
    name = next((name for name, value in call.arguments.items() if isinstance(value, str)), None)
    return Call(call.name, call.arguments | {name: call.arguments[name][:-1]}) if name else call
