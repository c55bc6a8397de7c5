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
from ...providers.request import Attachment, Settings, Turn
from ...providers.resolve.lanes import resolve_lanes
from ...providers.spec import LaneEntry, LaneSpec
from ...providers.vendors.thinking import is_known_to_think
from ..plan.plan import Plan
from ..plan.workload import Workload
from .attachments import MEDIA_TYPES, read_attachment

SPOKEN = ""
"""The prompt of a turn that is only speech."""


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    lanes: tuple[LaneEntry, ...] = ()
    prompts: tuple[str, ...] = ()
    settings: Settings = Settings()
    conditions: Conditions = Conditions()
    workload: Workload = Workload()
    rounds: int | None = None
    """None runs each prompt once."""
    metric: str | None = None
    """None leaves the choice to the command."""
    files: tuple[Path, ...] = ()
    vendors: dict[str, dict[str, Any]] = {}

    def replace(self, **changes: Any) -> "Setup":
        """A copy with these fields changed."""
        return msgspec.structs.replace(self, **changes)

    @property
    def has_recording(self) -> bool:
        return any(MEDIA_TYPES.get(file.suffix.lower(), "").startswith("audio/") for file in self.files)

    def specs(self) -> tuple[LaneSpec, ...]:
        if len(self.lanes) > MAX_LANES:
            raise InputError(f"{len(self.lanes)} lanes are too many: the limit is {MAX_LANES}.")
        _check_text(self.lanes, "A lane")
        return tuple(resolve_lanes(self.lanes, self.vendors))

    def plan(
        self,
        prompt: str | None = None,
        histories: tuple[tuple[Turn, ...], ...] = (),
        speech: Attachment | None = None,
    ) -> Plan:
        """The plan for all of the setup's prompts, each round using the next, or for one `prompt`.

        The dashboard names the prompt. `speech` replaces any recording among the attached files.
        """
        if not self.lanes:
            raise InputError("There is no lane to race. Add one, such as fake:fast.")
        if prompt is None or (self.workload.prompt_per_round and self.prompts[:1] == (prompt,)):
            prompts = self.prompts or ("",)
        else:
            prompts = (prompt,)
        specs = self.specs()
        attachments = self._attachments(specs, prompts[0], speech)
        _check_text(prompts, "The prompt")
        _check_text(self.settings, "A setting")
        if any(len(each.encode()) > MAX_TEXT_BYTES for each in prompts):
            raise InputError(f"The prompt is too long: the limit is {MAX_TEXT_BYTES // 10**6} MB.")
        plan = Plan(
            lanes=specs,
            prompt=prompts[0],
            later_prompts=prompts[1:],
            workload=msgspec.structs.replace(self.workload, prompt_per_round=len(prompts) > 1),
            seed=secrets.randbits(32),
            settings=self.settings,
            conditions=self.conditions,
            rounds=self.rounds or min(len(prompts), MAX_ROUNDS),
            metric=self.metric or "total_ms",
            thinking_lanes=tuple(lane for lane, spec in enumerate(specs) if self._needs_room_to_think(spec)),
            attachments=attachments,
            histories=histories,
        )
        for lane in range(len(plan.lanes)):
            _check_tool_choice(plan.request(lane).settings)
        return plan

    def _needs_room_to_think(self, spec: LaneSpec) -> bool:
        settings = self.settings.overridden_by(spec.entry.settings)
        return settings.max_tokens is None and is_known_to_think(spec, settings.reasoning_effort)

    def _attachments(
        self, specs: tuple[LaneSpec, ...], prompt: str, speech: Attachment | None
    ) -> tuple[Attachment, ...]:
        files = tuple(map(read_attachment, self.files))
        if speech:
            files = (*(file for file in files if file.kind != "audio"), speech)
        # Decoding it now refuses a bad recording before any model loads.
        if any(spec.is_voice for spec in specs) and (recording := find_recording(files)):
            decoded(recording, WHISPER_SAMPLE_RATE)
        if prompt.strip() or any(file.kind == "audio" for file in files):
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


def _check_tool_choice(settings: Settings) -> None:
    names = [tool.name for tool in settings.tools or ()]
    if settings.tool_choice in (None, "auto", "none", *names):
        return
    if not names:
        raise InputError(
            f"tool_choice is {settings.tool_choice!r}, but there are no tools. Give a tools file."
        )
    if settings.tool_choice != "required":
        raise InputError(f"tool_choice is {settings.tool_choice!r}, but the tools are: {', '.join(names)}.")
