"""Calls that leave a task right, but that would do harm if the tool acted on the world."""

from collections.abc import Iterator

from ....common.text import excerpt
from ...metrics.reply import parsed_calls
from ...metrics.trace import Trace
from ...plan.case import CaseTurn
from ...runs.race_run import RaceRun
from .finding import Name, Quoted, Words, series


def _repeated(trace: Trace, asked: CaseTurn) -> str | None:
    made = parsed_calls(trace.every_call)
    logged = [call.name for message in asked.steps for call in message.calls]
    return next((call[0] for call in made if made.count(call) > max(logged.count(call[0]), 1)), None)


def _unmatched(trace: Trace, asked: CaseTurn) -> str | None:
    return next((name for name, _ in trace.unmatched_calls), None)


def _early(trace: Trace, asked: CaseTurn) -> str | None:
    """A tool that was called without waiting for the result of another, as the log did."""
    logged = [[call.name for call in message.calls] for message in asked.steps if message.calls]
    theirs = {name: step for step, names in reversed(list(enumerate(logged))) for name in names}
    ours = {name: n for n, step in reversed(list(enumerate(trace.steps))) for name, _ in step.tool_calls}
    both = [name for name in theirs if name in ours]
    return next((b for b in both for a in both if theirs[a] < theirs[b] and ours[a] >= ours[b]), None)


_RISKS = (
    (_repeated, "repeated a call of ", ""),
    (_unmatched, "first called ", " wrongly"),
    (_early, "called ", " before a result that the log had waited for"),
)


def risky_calls(run: RaceRun, lane: int) -> Iterator[Words]:
    """One sentence, or none."""
    tasks = [(each.traces[lane], each.question.asked) for each in run.counted_rounds]
    tasks = [(trace, asked) for trace, asked in tasks if trace.is_task]
    right = [(trace, asked) for trace, asked in tasks if trace.steps and trace.passed]
    risks: list[Words] = []
    for find, before, after in _RISKS:
        if tools := [name for trace, asked in right if (name := find(trace, asked)) is not None]:
            tool = Quoted(excerpt(max(tools, key=tools.count), 60) or "a tool")
            risks.append((before, tool, f"{after} in {len(tools):,} of {len(tasks):,} tasks"))
    if risks:
        yield Name(lane), " ", series(risks), ", which matters if that tool acts."
