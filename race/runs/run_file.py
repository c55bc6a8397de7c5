"""Creates, reads and appends to run files."""

import contextlib
import hashlib
import os
import platform
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from ... import __version__
from ...common.errors import InputError
from ...common.files import attempt_to
from ...common.paths import last_run_pointer
from ...providers.resolve.lanes import redact_spec
from ..metrics.definitions import METRICS
from ..plan.case import Cases, Messages
from ..plan.plan import Plan
from ..records import FORMAT, AttachedFile, Header, Record, encode_line, record_decoder
from .base import RECORD_STOPS, BaseRun
from .race_run import RaceRun
from .upgrade import upgraded_header, upgraded_records, with_cases_of_rounds

SUFFIX = ".jsonl"
RunType = TypeVar("RunType", bound=BaseRun)
# Charts take time in proportion to a load test's length, so a damaged time would hang them.
_LONGEST_LOAD_SILENCE_S = 30 * 86_400
_OWNER_ONLY = 0o600
_SIGNATURE = re.compile(rb'\{\s*"streamrace"\s*:\s*(\d{1,9})')


def new_id() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def new_header(plan: Plan) -> Header:
    return Header(
        id=new_id(),
        created=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        version=__version__,
        machine={
            "system": f"{platform.system()} {platform.release()}",
            "processor": platform.machine(),
            "cores": os.cpu_count() or 1,
            "python": platform.python_version(),
        },
        prompt=plan.cases.first_prompt,
        prompt_is_generated=plan.prompt_is_generated,
        cases=None if plan.cases.is_one_prompt else without_files(plan.cases),
        lanes=tuple(map(redact_spec, plan.lanes)),
        settings=plan.settings,
        conditions=plan.conditions,
        metric=plan.metric,
        attachments=tuple(
            AttachedFile(file.name, file.media_type, len(file.data), hashlib.sha256(file.data).hexdigest())
            for file in plan.attachments
        ),
        sources=plan.sources,
        earlier=tuple(map(_without_data, plan.earlier)),
        workload=plan.workload,
        recordings={
            f"{plan.cases.name(index)}/{number}": turn.messages[-1].attachments[0]
            for index, case in enumerate(() if plan.load else plan.cases.items)
            for number, turn in enumerate(case.turns, start=1)
            if turn.words
        },
        seed=plan.seed,
        load=plan.load,
        judge=plan.judge and redact_spec(plan.judge),
        against=plan.against,
        cap=plan.token_cap,
    )


def _without_data(messages: Messages) -> Messages:
    return tuple(
        replace(each, attachments=tuple(replace(file, data=b"") for file in each.attachments))
        if each.attachments
        else each
        for each in messages
    )


def without_files(cases: Cases) -> Cases:
    """A run names the files in a case, as it does any other, and does not hold their contents."""
    return cases.with_turns(
        lambda turn: replace(turn, messages=_without_data(turn.messages), steps=_without_data(turn.steps))
    )


def is_run(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return bool(_SIGNATURE.match(file.read(64)))


def check_save_path(path: Path) -> None:
    """Refuses a place that cannot take a run, or where one would replace a file of another kind."""
    with attempt_to("save to", path):
        if path.is_dir():
            raise InputError(f"Cannot save to {path}: it is a folder. Name a file, such as race{SUFFIX}.")
        if path.is_file() and path.stat().st_size and not is_run(path):
            raise InputError(f"Cannot save to {path}: it exists and is not a run file. Choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"Cannot save to {path}: permission denied.")


def backup_for(path: Path) -> Path | None:
    """Where to move the run at this path to make way for a new one. Only another run is overwritten."""
    if not (path.is_file() and path.stat().st_size and os.access(path.absolute().parent, os.W_OK)):
        return None
    places = (path.with_name(f"{path.name}.bak{number or ''}") for number in count())
    return next(place for place in places if not os.path.lexists(place) or is_run(place))


def create(path: Path, header: Header) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if backup := backup_for(path):
        shutil.move(path.resolve(), backup)
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, _OWNER_ONLY)) as file:
        if path.is_file():
            path.chmod(_OWNER_ONLY)
        file.write(encode_line(replace(header, prompt="") if header.cases else header))


def point_last_at(path: Path | None) -> None:
    """Makes this the run that `last` means. A failure is ignored, since the run is safe without it."""
    if path:
        with contextlib.suppress(OSError):
            last_run_pointer().parent.mkdir(parents=True, exist_ok=True)
            last_run_pointer().write_bytes(os.fsencode(path.absolute()))


def append(path: Path, *records: Record) -> None:
    with path.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        cut_short = file.read(1) != b"\n"
        file.write(b"\n" if cut_short else b"")
        file.writelines(map(encode_line, records))


def read_header(path: Path) -> Header:
    with attempt_to("read", path), path.open("rb") as file:
        line = file.readline()
    signature = _SIGNATURE.match(line)
    if not signature:
        raise InputError(f"{path} is not a streamrace run file.")
    if int(signature[1]) > FORMAT:
        raise InputError(
            f"{path} is in run format {int(signature[1])}, and this streamrace reads up to {FORMAT}. "
            "Upgrade streamrace to open it."
        )
    try:
        header = upgraded_header(msgspec.json.decode(line, type=Header), line)
        for lane in filter(None, (*header.lanes, header.judge)):
            urlsplit(lane.url or "")  # It refuses an address that naming the lane would fail on.
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}, line 1: the run's header is damaged ({error}).") from error
    if (
        not header.lanes
        or header.metric not in METRICS
        or (header.against or 0) >= len(header.lanes)
        or len(header.earlier) not in (0, len(header.lanes))
        or (header.cases and any(case.settings >= len(header.cases.settings) for case in header.cases.items))
    ):
        raise InputError(
            f"{path}, line 1: the run's header is damaged (its lanes, cases or metric make no sense)."
        )
    header = with_cases_of_rounds(header, _decoded(path))
    return replace(header, prompt=header.cases.first_prompt) if header.cases else header


def each_record(path: Path) -> Iterator[Record]:
    return upgraded_records(_decoded(path), lambda: read_header(path))


def stored_records(run: BaseRun) -> Iterable[Record]:
    """As many as were saved."""
    return each_record(run.path) if run.path and run.path.is_file() else ()


def _decoded(path: Path) -> Iterator[Record]:
    """A line that was cut short is skipped; a complete but invalid one is an error."""
    with attempt_to("read", path), path.open("rb") as file:
        file.readline()
        for number, line in enumerate(file, start=2):
            try:
                yield record_decoder.decode(line)
            except msgspec.ValidationError as error:
                raise InputError(
                    f"{path}, line {number}: not a record that this version knows ({error})."
                ) from error
            except (ValueError, RecursionError):
                continue


def fold(run: RunType, records: Iterable[Record]) -> RunType:
    """Applies all of a run's stored records. If they stop short, the run is marked as unfinished."""
    is_load = run.header.load is not None
    try:
        for record in records:
            if is_load and not 0 <= record.at <= run.last_at + _LONGEST_LOAD_SILENCE_S:
                raise InputError(f"{run.path} is damaged: it has an event at {record.at:g} s.")
            run.apply(record)
    except IndexError as error:
        part = "step that it does not list" if is_load else "round that never began"
        raise InputError(f"{run.path} is damaged: it has events of a lane, case or {part}.") from error
    if run.running or (isinstance(run, RaceRun) and not run.rounds):
        run.abandon(RECORD_STOPS)
    return run
