"""Gathers what the judge is to be asked about a race."""

from ...providers.request import Message, Request
from ...providers.spec import LaneSpec
from ..metrics.messages import as_message, steps_as_history
from ..plan.judging import JudgingPlan, ToJudge, judge_request
from ..plan.plan import Plan
from .race_run import RaceRun, Round


def request_about(run: RaceRun, round_: Round, lane: int, judge: LaneSpec) -> Request:
    """It has the race's system prompt and not the lane's own, which could give the lane away."""
    question = round_.question
    system = run.header.settings.overridden_by(question.settings).system
    said = (
        *([Message("system", system)] if system else []),
        *run.history(round_, lane),
        *question.asked.messages,
        *steps_as_history(round_.traces[lane], 0),
    )
    criterion = question.expect and question.expect.judge
    return judge_request(judge, said, as_message(round_.traces[lane]), run.reference_in(round_), criterion)


def judging_of(run: RaceRun, plan: Plan, even_if_wrong: bool = False) -> JudgingPlan | None:
    """None if nothing is left to judge. The plan has the judge with its secrets, which a run lacks."""
    if not (judge := plan.judge):
        return None
    numbers = {round_: number for number, round_ in enumerate(run.rounds, start=1)}
    answers = tuple(
        ToJudge(numbers[round_], lane, request_about(run, round_, lane, judge))
        for round_, lane in run.to_judge(even_if_wrong)
    )
    return JudgingPlan(judge, plan.conditions, plan.workload.budget, answers) if answers else None
