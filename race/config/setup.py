"""`Setup`: a race as the user describes it. `Setup.plan` checks it and makes the engine's plan."""

import secrets
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from ...common.errors import InputError, did_you_mean
from ...common.files import path_digest
from ...common.limits import MAX_LANES, MAX_ROUNDS, MAX_TEXT_BYTES
from ...common.text import excerpt
from ...local.voice.sample_question import spoken_question
from ...local.worker.messages import WHISPER_SAMPLE_RATE
from ...providers.audio.user_speech import decoded, find_recording
from ...providers.lane import Conditions
from ...providers.request import Attachment, Settings
from ...providers.resolve.lanes import resolve_lanes
from ...providers.spec import LaneEntry, LaneSpec
from ...providers.vendors.thinking import is_known_to_think
from ..figures.definitions import PASS_RATE
from ..figures.requirements import parse_requirement
from ..plan.case import Cases
from ..plan.load_shape import LoadShape
from ..plan.logged_tasks import as_raced
from ..plan.plan import Plan
from ..plan.workload import Workload
from ..runs.race_run import RaceRun
from .attachments import is_recording, read_attachment
from .cases.given import SPOKEN, GivenCases, typed
from .cases.tool_results import GivenResults, check_entry
from .defaults import default_metric
from .expectations import check_forbidden_tools
from .judge_and_incumbent import check_judging, lane_named, resolve_judge
from .spoken import as_spoken, check_calls, must_be_paced


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    lanes: tuple[LaneEntry, ...] = ()
    cases: GivenCases | None = None
    """What is asked, even if it is one prompt."""
    settings: Settings = Settings()
    conditions: Conditions = Conditions()
    workload: Workload = Workload()
    rounds: Annotated[int, msgspec.Meta(ge=1, le=MAX_ROUNDS)] | None = None
    """None runs each prompt or case once."""
    metric: str | None = None
    """None leaves the choice to `default_metric`."""
    files: tuple[Path, ...] = ()
    vendors: dict[str, dict[str, Any]] = {}
    tool_results: GivenResults | None = None
    judge: LaneEntry | None = None
    against: str | None = None
    """A lane's name, letter or number."""
    vary: dict[str, list[Any]] = {}
    """Values for the lanes' keys, until `varied` has made lanes of them."""
    sources: tuple[Path, ...] = ()
    """The other files that it was read from."""

    def replace(self, **changes: Any) -> "Setup":
        return replace(self, **changes)

    def asking(self, prompt: str) -> "Setup":
        return self.replace(cases=typed(prompt))

    @property
    def has_recording(self) -> bool:
        return any(map(is_recording, self.files))

    def specs(self) -> tuple[LaneSpec, ...]:
        if len(self.lanes) > MAX_LANES:
            raise InputError(f"{len(self.lanes)} lanes are too many: the limit is {MAX_LANES}.")
        _check_text(self.lanes, "A lane")
        return tuple(resolve_lanes(self.lanes, self.vendors))

    def plan(
        self, *, speech: Attachment | None = None, watched: bool = False, load: LoadShape | None = None
    ) -> Plan:
        """`speech` replaces any recording among the attached files. A race in the dashboard is `watched`."""
        if not self.lanes:
            raise InputError("There is no lane to race. Add one, such as fake:fast.")
        specs, given, workload = self.specs(), self.cases or SPOKEN, self.workload
        attachments = self._attachments(
            specs, not given.are_typed or bool(given.first_prompt.strip()), speech
        )
        _check_text(given.prompts, "The prompt")
        _check_text((self.settings, workload, self.judge), "A setting")
        if any(len(each.encode()) > MAX_TEXT_BYTES for each in given.prompts):
            raise InputError(f"The prompt is too long: the limit is {MAX_TEXT_BYTES // 10**6} MB.")
        if given.are_for_testing:
            workload = replace(workload, cache=workload.cache or "prefix")
        cases = self._raced(given)
        plan = Plan(
            lanes=specs,
            cases=cases,
            prompt_is_generated=given.origin == "generated",
            workload=workload,
            seed=secrets.randbits(32),
            settings=self.settings,
            conditions=replace(self.conditions, paced=self.conditions.paced or must_be_paced(specs, cases)),
            rounds=self.rounds or min(len(given.items), MAX_ROUNDS),
            thinking_lanes=tuple(lane for lane, spec in enumerate(specs) if self._needs_room_to_think(spec)),
            attachments=attachments,
            sources=tuple(dict.fromkeys(map(path_digest, (*self.sources, *self.files, *given.recordings)))),
            load=load,
            judge=self.judge and resolve_judge(self.judge, self.vendors),
            against=None if self.against is None else lane_named(self.against, specs),
        )
        usual = default_metric(specs, workload, watched, plan.has_checks, cases.has_tasks)
        plan = replace(plan, metric=self.metric or usual)
        _check_tool_choices(plan, given.places)
        check_forbidden_tools(plan, given)
        _check_tasks(plan, given, self.tool_results)
        check_calls(plan)
        check_judging(plan, watched)
        check_limits(plan, watched)
        return plan

    def follow_up(self, run: RaceRun, asked: GivenCases, speech: Attachment | None = None) -> Plan:
        """The plan in which each lane carries on from its last reply. Its rounds can be added to the run."""
        last = run.rounds[-1]
        setup = self.replace(
            cases=asked,
            rounds=None if self.cases and len(self.cases.items) > 1 else self.rounds,
            settings=self.settings.overridden_by(last.question.settings),
            workload=replace(self.workload, expect=None, lengths=(), cache=run.header.workload.cache),
        )
        earlier = tuple(run.conversation(last, lane) for lane in range(len(run.names)))
        return replace(setup.plan(speech=speech, watched=True), earlier=earlier, follows=len(run.rounds))

    def _raced(self, given: GivenCases) -> Cases:
        """The cases that the rounds reach, with only the turns that are raced."""
        each = [self.settings.overridden_by(own) for own in given.settings]
        items = tuple(
            as_raced(case, self.workload, each[case.settings]) for case in given.items[: self.rounds]
        )
        items = as_spoken(items, given.places, self.workload.speak)
        shared = self.tool_results.entries if self.tool_results else given.tool_results
        return Cases(items, given.settings[: max(case.settings for case in items) + 1], shared)

    def _needs_room_to_think(self, spec: LaneSpec) -> bool:
        settings = self.settings.overridden_by(spec.entry.settings)
        return settings.max_tokens is None and is_known_to_think(spec, settings.reasoning_effort)

    def _attachments(
        self, specs: tuple[LaneSpec, ...], has_question: bool, speech: Attachment | None
    ) -> tuple[Attachment, ...]:
        files = tuple(map(read_attachment, self.files))
        if speech:
            files = (*(file for file in files if file.kind != "audio"), speech)
        # Decoding it now refuses a bad recording before any model loads.
        if any(spec.is_voice for spec in specs) and (recording := find_recording(files)):
            decoded(recording, WHISPER_SAMPLE_RATE)
        if has_question or any(file.kind == "audio" for file in files):
            return files
        if all(spec.is_voice for spec in specs):
            return (*files, spoken_question())
        raise InputError("The prompt is empty.")


def _check_text(value: object, what: str) -> None:
    """Refuses bytes that are not UTF-8, which the command line can let in."""
    try:
        msgspec.json.encode(value)
    except UnicodeEncodeError as error:
        raise InputError(f"{what} is not valid UTF-8 text.") from error


def _check_tool_choices(plan: Plan, places: tuple[str, ...]) -> None:
    # The first case with each set of settings stands for the rest.
    firsts = {case.settings: index for index, case in reversed(list(enumerate(plan.cases.items)))}
    for index in firsts.values():
        place = f"{places[index]}: " if len(places) > 1 else ""
        for lane in range(len(plan.lanes)):
            _check_tool_choice(plan.settings_of(lane, index), place)


def _check_tool_choice(settings: Settings, place: str) -> None:
    choice, names = settings.tool_choice, [tool.name for tool in settings.tools or ()]
    if choice in (None, "auto", "none", *names):
        return
    if not names:
        raise InputError(f"{place}tool_choice is {choice!r}, but there are no tools. Give a tools file.")
    if choice != "required":
        raise InputError(f"{place}tool_choice is {choice!r}, but the tools are: {', '.join(names)}.")


def _check_tasks(plan: Plan, given: GivenCases, shared: GivenResults | None) -> None:
    cases, lanes = plan.cases, range(len(plan.lanes))
    if plan.workload.tasks and not (cases.has_tasks or given.are_typed):
        raise InputError("--tasks needs recorded conversations in which a tool is called and has a result.")
    if not cases.has_tasks:
        return
    if unfit := next((lane for lane in plan.lanes if lane.api == "embeddings"), None):
        raise InputError(f"{unfit.name} cannot race a task: it calls no tools.")
    if any("tools" in (lane.entry.options.extra_body or {}) for lane in plan.lanes):
        return
    given_settings = (plan.settings, *given.settings, *(lane.entry.settings for lane in plan.lanes))
    every_tool = [tool for each in given_settings for tool in each.tools or ()]
    entries = (
        [(place, each, every_tool) for place, each in zip(shared.places, shared.entries, strict=True)]
        if shared
        else []
    )
    for index, case in enumerate(cases.items):
        offered = [tool for lane in lanes for tool in plan.settings_of(lane, index).tools or ()]
        place = given.places[index] if given.places else "The case"
        for number, turn in enumerate(case.turns):
            expect = case.expectation(number, plan.workload.expect)
            answered = {each.tool for each in cases.results_for(index, number)}
            wanted = [call.name for call in expect.tool or ()] if expect and answered else []
            if not turn.steps and (name := next((name for name in wanted if name not in answered), None)):
                cause = f"a call of {excerpt(name, 60)} is expected, but tool_results has no result for it."
                raise InputError(f"{place}: {cause}{did_you_mean(name, answered)}")
            # A log's own calls need not have fitted their schemas.
            entries += [
                (place, replace(e, arguments={}) if turn.steps else e, offered) for e in turn.tool_results
            ]
    for place, entry, offered in entries:
        try:
            check_entry(entry, offered)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


def check_limits(plan: Plan, watched: bool = False) -> None:
    """In the dashboard, a later prompt may bring checks."""
    goodput = plan.load and plan.load.goodput
    has = {"a load test": plan.load, "--goodput": goodput, "--goodput, or checks": goodput or plan.has_checks}
    for figure in (parse_requirement(text).figure for text in plan.workload.require):
        if figure is PASS_RATE and not (plan.has_checks or watched):
            raise InputError(
                'pass_rate needs something to check. Give --expect, or cases that have "expect".'
            )
        if figure.needs and not (plan.load and has[figure.needs]):
            raise InputError(f"A limit on {figure.key} needs {figure.needs if plan.load else 'a load test'}.")
