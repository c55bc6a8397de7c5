"""`Setup`: a race as the user describes it. `Setup.plan` checks it and makes the engine's plan."""

import secrets
from pathlib import Path
from typing import Any

import msgspec

from ...common.errors import InputError
from ...common.limits import MAX_LANES, MAX_ROUNDS, MAX_TEXT_BYTES
from ...local.voice.sample_question import spoken_question
from ...local.worker.messages import WHISPER_SAMPLE_RATE
from ...providers.audio.user_speech import decoded, find_recording
from ...providers.lane import Conditions
from ...providers.request import Attachment, Settings
from ...providers.resolve.lanes import resolve_lanes
from ...providers.spec import LaneEntry, LaneSpec
from ...providers.vendors.thinking import is_known_to_think
from ..figures.requirements import parse_requirement
from ..plan.case import Cases
from ..plan.plan import Plan
from ..plan.workload import Workload
from ..runs.race_run import RaceRun
from .attachments import MEDIA_TYPES, read_attachment
from .cases.source import CaseSource

SPOKEN = ""
"""The prompt of a turn that is only speech."""


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    lanes: tuple[LaneEntry, ...] = ()
    prompts: tuple[str, ...] = ()
    """With cases, what each of them opens with."""
    source: CaseSource | None = None
    settings: Settings = Settings()
    conditions: Conditions = Conditions()
    workload: Workload = Workload()
    rounds: int | None = None
    """None runs each prompt or case once."""
    metric: str | None = None
    """None leaves the choice to the command."""
    files: tuple[Path, ...] = ()
    vendors: dict[str, dict[str, Any]] = {}

    def replace(self, **changes: Any) -> "Setup":
        """A copy with these fields changed. New prompts take the place of any cases."""
        return msgspec.structs.replace(self, **({"source": None} if "prompts" in changes else {}) | changes)

    def with_cases(self, source: CaseSource | None) -> "Setup":
        if source is None:
            return self.replace(prompts=()) if self.source else self
        prompts = tuple(case.last_turn_only().turns[0].prompt for case in source.cases.items)
        workload = msgspec.structs.replace(self.workload, prompt_per_round=True)
        return self.replace(prompts=prompts, source=source, workload=workload)

    @property
    def has_recording(self) -> bool:
        return any(MEDIA_TYPES.get(file.suffix.lower(), "").startswith("audio/") for file in self.files)

    def specs(self) -> tuple[LaneSpec, ...]:
        if len(self.lanes) > MAX_LANES:
            raise InputError(f"{len(self.lanes)} lanes are too many: the limit is {MAX_LANES}.")
        _check_text(self.lanes, "A lane")
        return tuple(resolve_lanes(self.lanes, self.vendors))

    def plan(self, prompt: str | None = None, speech: Attachment | None = None) -> Plan:
        """The plan for all of the setup's prompts or cases, in turn, or for one `prompt`.

        The dashboard names the prompt. `speech` replaces any recording among the attached files.
        """
        if not self.lanes:
            raise InputError("There is no lane to race. Add one, such as fake:fast.")
        prompts = self.prompts or ("",)
        if not (prompt is None or (self.workload.prompt_per_round and self.prompts[:1] == (prompt,))):
            prompts = (prompt,)
        specs, cases = self.specs(), self._cases(prompts)
        attachments = self._attachments(specs, bool(prompts[0].strip() or (cases and self.source)), speech)
        _check_text(prompts, "The prompt")
        _check_text((self.settings, self.workload), "A setting")
        if any(len(each.encode()) > MAX_TEXT_BYTES for each in prompts):
            raise InputError(f"The prompt is too long: the limit is {MAX_TEXT_BYTES // 10**6} MB.")
        workload = msgspec.structs.replace(self.workload, prompt_per_round=len(prompts) > 1)
        if cases and self.source and self.source.key != "prompts_file" and not workload.allow_cache:
            workload = msgspec.structs.replace(workload, cache=workload.cache or "prefix")
        plan = Plan(
            lanes=specs,
            prompt="" if cases else prompts[0],
            cases=cases,
            workload=workload,
            seed=secrets.randbits(32),
            settings=self.settings,
            conditions=self.conditions,
            rounds=self.rounds or min(len(prompts), MAX_ROUNDS),
            metric=self.metric or ("ttft_ms" if workload.lengths else "total_ms"),
            thinking_lanes=tuple(lane for lane, spec in enumerate(specs) if self._needs_room_to_think(spec)),
            attachments=attachments,
        )
        self._check_tool_choices(plan)
        if prompt is None:
            _check_pass_rate_is_known(plan)
        return plan

    def follow_up(self, run: RaceRun, prompt: str, speech: Attachment | None = None) -> Plan:
        """The plan in which each lane carries on from its last reply. Its rounds can be added to the run."""
        last = run.rounds[-1]
        setup = self.replace(
            prompts=(),
            rounds=None if len(self.prompts) > 1 else self.rounds,
            settings=self.settings.overridden_by(last.question.settings),
            workload=msgspec.structs.replace(
                self.workload, expect=None, lengths=(), cache=run.header.workload.cache
            ),
        )
        earlier = tuple(run.conversation(last, lane) for lane in range(len(run.names)))
        return msgspec.structs.replace(setup.plan(prompt, speech), earlier=earlier, follows=len(run.rounds))

    def _cases(self, prompts: tuple[str, ...]) -> Cases | None:
        if not (self.source and (prompts == self.prompts or prompts[0] in self.prompts)):
            return Cases.of(prompts[: self.rounds]) if len(prompts) > 1 else None
        cases = self.source.cases
        first = self.prompts.index(prompts[0])
        items = cases.items[first : first + min(len(prompts), self.rounds or len(prompts))]
        if first:
            items = (msgspec.structs.replace(items[0], id=cases.name(first)),)
        items = items if self.workload.every_turn else tuple(case.last_turn_only() for case in items)
        return Cases(items, cases.settings[: max(case.settings for case in items) + 1])

    def _check_tool_choices(self, plan: Plan) -> None:
        # The first case with each set of settings stands for the rest.
        firsts = {case.settings: index for index, case in reversed(list(enumerate(plan.asked.items)))}
        for index in firsts.values():
            is_all = self.source and plan.cases and len(plan.cases.items) > 1
            place = f"{self.source.places[index]}: " if self.source and is_all else ""
            for lane in range(len(plan.lanes)):
                _check_tool_choice(plan.settings_of(lane, index), place)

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


def _check_tool_choice(settings: Settings, place: str) -> None:
    choice, names = settings.tool_choice, [tool.name for tool in settings.tools or ()]
    if choice in (None, "auto", "none", *names):
        return
    if not names:
        raise InputError(f"{place}tool_choice is {choice!r}, but there are no tools. Give a tools file.")
    if choice != "required":
        raise InputError(f"{place}tool_choice is {choice!r}, but the tools are: {', '.join(names)}.")


def _check_pass_rate_is_known(plan: Plan) -> None:
    if (
        any(parse_requirement(text).figure.key == "pass_rate" for text in plan.workload.require)
        and not plan.has_checks
    ):
        raise InputError('pass_rate needs something to check. Give --expect, or cases that have "expect".')
