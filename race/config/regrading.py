"""Prepares a saved run's answers to be marked again, with other checks or another judge."""

from collections import defaultdict, deque
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from ...common.errors import InputError
from ...common.files import path_digest
from ...common.text import counted
from ...providers.redaction import HIDDEN
from ...providers.resolve.lanes import redact_spec
from ...providers.spec import LaneSpec
from ..plan.case import Case, Cases
from ..plan.judging import JudgingPlan
from ..plan.logged_tasks import as_raced
from ..plan.plan import Plan
from ..records import FORMAT, Header, Judged, JudgingBegan, Named, Outcome, Record, RunEnded
from ..runs.playback import Playback
from ..runs.race_run import RaceRun
from ..runs.run_file import fold, new_id, without_files
from ..runs.to_judge import judging_of, request_about
from .judge_and_incumbent import lane_named, resolve_judge
from .plan_checks import check_marking
from .setup import Setup

_OF_THE_PLAN = ("lanes", "settings", "conditions", "workload", "load", "judge", "against")
_MODEL = attrgetter("provider", "model", "api", "url", "entry.settings")


class Regrading(NamedTuple):
    plan: Plan
    header: Header
    records: list[Record]
    judging: JudgingPlan | None
    notices: list[str]


def _identity(case: Case, cases: Cases) -> str:
    """As in a comparison: a number changes when a case is added above it, so that is no id."""
    has_id = case.id and not case.id.isdigit()
    return case.id if has_id else repr((case.turns[0].messages, cases.settings[case.settings]))


def _with_checks_of(old: Cases, given: Cases, header: Header, notices: list[str]) -> Cases:
    """The cases as they were asked, with the checks and references that `given` has for them."""
    given, by_identity = without_files(given), defaultdict[str, deque[Case]](deque)
    for case in given.items:
        case = as_raced(case, header.workload, header.settings.overridden_by(given.settings[case.settings]))
        by_identity[_identity(case, given)].append(case)
    items: list[Case] = []
    kept = reworded = retooled = 0
    for case in old.items:
        alike = by_identity[_identity(case, old)]
        new = alike.popleft() if alike else None
        if not new or len(new.turns) != len(case.turns):
            items.append(case)
            kept += 1
            continue
        turns = list(zip(case.turns, new.turns, strict=True))
        reworded += any(asked.messages != now.messages for asked, now in turns)
        retooled += any(asked.tool_results != now.tool_results for asked, now in turns)
        checked = (replace(now, messages=was.messages, tool_results=was.tool_results) for was, now in turns)
        items.append(replace(case, turns=tuple(checked)))
    if kept == len(items):
        raise InputError(
            "No case in the file is one of the run's. They are matched by id, or else by what they ask."
        )
    unraced = sum(map(len, by_identity.values()))
    counts = {
        "The file lacks {} of the run, whose checks stay as they were.": kept,
        "The file words {} otherwise. The answers are to the old words.": reworded,
        "The file has other tool_results for {}. The lanes got the old ones, so race again.": retooled,
        "The run has no answers to {} of the file.": unraced,
    }
    notices += [sentence.format(counted(count, "case")) for sentence, count in counts.items() if count]
    return Cases(tuple(items), old.settings, old.tool_results)


def _stored_judge(judge: LaneSpec, setup: Setup) -> LaneSpec:
    """A run file may be someone else's, so it does not get to say which key goes to which host."""
    if judge.entry.options.key_env or judge.entry.options.trust_remote_code or HIDDEN in repr(judge.entry):
        raise InputError(
            f"Some answers are still to be judged. Name the judge again with --judge, and any key with "
            f"--key-env: it was {judge.name}."
        )
    return resolve_judge(judge.entry, setup.vendors)


def _judgements_that_stand(old: RaceRun, new: RaceRun, records: list[Record]) -> Iterator[Record]:
    """Those on which the same judge would be asked the same again."""
    before, after = old.header.judge, new.header.judge
    if not (before and after and _MODEL(before) == _MODEL(after)):
        return
    for record in records:
        if isinstance(record.event, Judged) and record.event.passed is not None and record.lane is not None:
            first, second = (
                request_about(run, run.rounds[record.round - 1], record.lane, after) for run in (old, new)
            )
            if first == second:
                yield record


def _without_judging(records: list[Record]) -> Iterator[Record]:
    """The race alone, without all that was recorded from the judge's start to its end, or the run's name."""
    is_judging = False
    for record in records:
        is_judging |= isinstance(record.event, JudgingBegan)
        if not (is_judging or isinstance(record.event, Judged | Named | Outcome)):
            yield record
        is_judging &= not isinstance(record.event, RunEnded)


def regrading_of(playback: Playback, setup: Setup, check_judge: bool = False) -> Regrading:
    """`setup` has what the user gave anew: cases, a judge, a lane to replace, limits and a budget."""
    old, was, notices = playback.final, playback.header, list(setup.notices)
    cases = _with_checks_of(old.cases, setup.cases, was, notices) if setup.cases else old.cases
    judge = setup.judge and resolve_judge(setup.judge, setup.vendors)
    given = {name: getattr(setup.workload, name) for name in ("expect", "may_call", "require", "budget")}
    header = replace(
        was,
        streamrace=FORMAT,
        id=new_id(),
        graded_from=was.id,
        cases=None if cases.is_one_prompt else cases,
        workload=replace(was.workload, **{name: value for name, value in given.items() if value}),
        judge=redact_spec(judge) if judge else was.judge,
        against=was.against if setup.against is None else lane_named(setup.against, was.lanes),
        sources=(*was.sources, *map(path_digest, setup.sources)),
    )
    shared = {name: getattr(header, name) for name in _OF_THE_PLAN}
    plan = Plan(cases=cases, **shared)
    check_marking(plan, cases)
    if check_judge and not header.judge:
        raise InputError("--check-judge needs a judge. Name one with --judge LANE.")

    stored = list(playback.records)
    records, judging = list(_without_judging(stored)), None
    if isinstance(old, RaceRun):
        new = fold(RaceRun(header), records)
        standing = list(_judgements_that_stand(old, new, stored))
        for record in standing:
            new.apply(record)
        records += standing
        if header.judge and not judge and next(new.to_judge(check_judge), None):
            judge = _stored_judge(header.judge, setup)
        judging = judging_of(new, replace(plan, judge=judge), check_judge)
    return Regrading(plan, header, records, judging, notices)
