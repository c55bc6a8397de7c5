"""How far to trust the judge: whether it also raced, how often it failed, and if the checks agree with it."""

from collections import Counter
from collections.abc import Iterator

from ....common.text import counted, one_line
from ....providers.resolve.display_names import screen_names
from ....providers.spec import LaneSpec
from ...metrics.statistics import Share
from ...records import Judged
from ...runs.base import shown_name
from ...runs.race_run import RaceRun
from .finding import Finding, Name, Quoted, series


def judgements(run: RaceRun) -> list[Judged]:
    return [trace.judged for round_ in run.rounds for trace in round_.traces if trace.judged]


def gave_verdicts(run: RaceRun) -> bool:
    return any(each.passed is not None for each in judgements(run))


def judge_name(judge: LaneSpec) -> Quoted:
    return Quoted(one_line(screen_names([judge], [shown_name(judge)])[0]))


def _agreement(run: RaceRun) -> Iterator[Finding]:
    judged = ((t, t.judged.passed) for each in run.counted_rounds for t in each.traces if t.judged)
    both = Counter((t.passed_rules, said) for t, said in judged if t.grade and t.grade.checked == "answer")
    passes, fails = (Share(both[own, own], both[own, True] + both[own, False]) for own in (True, False))
    if fails.of:
        claim = f"The judge agrees with your own checks on {Share.pooled([passes, fails])} answers"
        yield Finding("caveat", claim, ": ", f"{passes} that passed them, and {fails} that did not.")
    elif passes.of:
        advice = "To try it on those that failed them: streamrace grade last --check-judge"
        yield Finding("note", f"The judge passed {passes} answers that passed your own checks", advice=advice)


def judge_caveats(run: RaceRun) -> Iterator[Finding]:
    if not (judge := run.header.judge):
        return
    racers = [Name(lane) for lane, spec in enumerate(run.header.lanes) if spec.model == judge.model]
    if racers and gave_verdicts(run):
        claim = "The judge is the same model as ", series(racers)
        yield Finding("caveat", claim, ", ", "and a model tends to favour its own answers.")
    every, again = judgements(run), "To judge what is left: streamrace grade last"
    if failed := [each for each in every if each.passed is None]:
        share = Share(len(failed), len(every))
        claim = "The judge, ", judge_name(judge), f", gave no verdict on {share} answers"
        yield Finding("caveat", claim, ". ", Quoted(failed[0].reason))
    if not run.running and (left := run.unjudged):
        yield Finding("caveat", f"The judge did not get to {counted(left, 'answer')}", advice=again)
    yield from _agreement(run)
