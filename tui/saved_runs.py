"""Recovers a saved run's setup, so that the dashboard can race it again or continue it."""

from typing import Literal

from msgspec.structs import replace

from ..common.errors import InputError
from ..common.text import listed, one_line
from ..providers.redaction import HIDDEN
from ..race.config.cases.given import GENERATED, GivenCases, typed
from ..race.config.race_file import redact_lanes
from ..race.config.setup import Setup
from ..race.records import Header
from ..race.runs.load_run import LoadRun
from ..race.runs.race_run import RaceRun

Reuse = Literal["rerun", "continue"]


def cases_of(header: Header) -> GivenCases:
    if not (cases := header.cases):
        return GENERATED if header.prompt_is_generated else typed(header.prompt)
    places = tuple(f"case {cases.name(index)}" for index in range(len(cases.items)))
    return GivenCases(cases.items, cases.settings, cases.tool_results, origin="saved run", places=places)


def setup_of(run: RaceRun | LoadRun, current: Setup) -> Setup:
    """A run file holds no secret and no attached file, so `current` has to supply any that the run had."""
    if not isinstance(run, RaceRun):
        raise InputError("A load test is run again from the command line: streamrace load")
    header = run.header
    saved = tuple(spec.entry for spec in header.lanes)
    lanes = current.lanes if redact_lanes(current) == saved else saved
    if lanes is saved and HIDDEN in repr(saved):
        raise InputError("This run's lanes had secrets, which are never saved. Start from their race file.")
    judge = header.judge and header.judge.entry
    if judge and HIDDEN in repr(judge) and not current.judge:
        raise InputError("This run's judge had secrets, which are never saved. Start from its race file.")
    names = [file.name for file in header.attachments]
    files = tuple(file for file in current.files if file.name in names)
    if len(files) < len(names):
        raise InputError(f"A run does not keep its files. Attach {one_line(listed(names))} first.")
    turns = [turn for case in run.cases.items for turn in case.turns]
    if any(message.attachments for turn in turns for message in turn.messages):
        raise InputError("A run does not keep the files in its cases. Start from the cases file.")
    asked = sum(round_.question.turn == 1 and not round_.previous for round_ in run.timed_rounds)
    return Setup(
        lanes=lanes,
        cases=cases_of(header),
        settings=header.settings,
        conditions=header.conditions,
        workload=replace(header.workload, budget=current.workload.budget or header.workload.budget),
        rounds=asked if asked > len(run.cases.items) else None,
        metric=header.metric,
        files=files,
        vendors=current.vendors,
        judge=current.judge if HIDDEN in repr(judge) else judge,
        against=None if header.against is None else str(header.against + 1),
    )
