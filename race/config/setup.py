"""`Setup`: a race as the user describes it. `Setup.plan` checks it and makes the engine's plan."""

import secrets
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from ...common.errors import InputError
from ...common.files import path_digest
from ...common.limits import MAX_LANES, MAX_ROUNDS, MAX_TEXT_BYTES
from ...local.voice.sample_question import spoken_question
from ...local.worker.messages import WHISPER_SAMPLE_RATE
from ...providers.audio.user_speech import decoded, find_recording
from ...providers.lane import Conditions
from ...providers.request import Attachment, Settings
from ...providers.resolve.lanes import resolve_lanes
from ...providers.spec import LaneEntry, LaneSpec
from ...providers.vendors.thinking import is_known_to_think
from ..plan.case import Cases
from ..plan.load_shape import LoadShape
from ..plan.logged_tasks import as_raced
from ..plan.plan import Plan
from ..plan.workload import Workload
from ..runs.race_run import RaceRun
from .attachments import is_recording, read_attachment
from .cases.given import SPOKEN, GivenCases, typed
from .cases.tool_results import GivenResults
from .defaults import default_metric
from .judge_and_incumbent import lane_named, resolve_judge
from .plan_checks import check_plan
from .spoken import as_spoken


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
    notices: tuple[str, ...] = ()
    """What the user should hear about its keys."""

    def replace(self, **changes: Any) -> "Setup":
        return replace(self, **changes)

    def read_from(self, *files: Path | None) -> "Setup":
        return self.replace(sources=(*self.sources, *(file.absolute() for file in files if file)))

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
        has_question = not given.are_typed or bool(given.first_prompt.strip())
        attachments = self._attachments(specs, has_question, speech)
        _check_text(given.prompts, "The prompt")
        _check_text((self.settings, workload, self.judge), "A setting")
        if any(len(each.encode()) > MAX_TEXT_BYTES for each in given.prompts):
            raise InputError(f"The prompt is too long: the limit is {MAX_TEXT_BYTES // 10**6} MB.")
        if given.are_for_testing:
            workload = replace(workload, cache=workload.cache or "prefix")
        cases = self._raced(given)
        # If one lane or turn must be paced then all are, or their times could not be compared.
        paced = self.conditions.paced or cases.has_barge_ins or any(spec.always_listens for spec in specs)
        plan = Plan(
            lanes=specs,
            cases=cases,
            prompt_is_generated=given.origin == "generated",
            workload=workload,
            seed=secrets.randbits(32),
            settings=self.settings,
            conditions=replace(self.conditions, paced=paced),
            rounds=self.rounds or min(len(given.items), MAX_ROUNDS),
            thinking_lanes=tuple(lane for lane, spec in enumerate(specs) if self._needs_room_to_think(spec)),
            attachments=attachments,
            sources=tuple(dict.fromkeys(map(path_digest, (*self.sources, *self.files)))),
            load=load,
            judge=self.judge and resolve_judge(self.judge, self.vendors),
            against=None if self.against is None else lane_named(self.against, specs),
        )
        usual = default_metric(specs, workload, watched, plan.has_checks, cases.has_tasks)
        check_plan(plan, given, self.tool_results, watched)
        return replace(plan, metric=self.metric or usual)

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
        raced = [as_raced(case, self.workload, each[case.settings]) for case in given.items[: self.rounds]]
        items = as_spoken(raced, given, self.workload.speak)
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
