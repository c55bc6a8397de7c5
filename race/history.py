"""The runs in the user's data folder: list, find, name and delete."""

import contextlib
import hashlib
import mmap
import os
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from ..common.errors import InputError, did_you_mean
from ..common.files import attempt_to
from ..common.paths import last_run_pointer, runs_folder
from ..common.text import listed, one_line
from .records import Header, Named, Outcome, Picked, Record, record_decoder
from .results.decision import decide, outcome_of, winner_of
from .results.questions import SPOKEN_TURN, opening_question
from .runs.base import shown_name
from .runs.playback import Playback
from .runs.race_run import RaceRun
from .runs.run_file import SUFFIX, append, read_header

LAST = "last"
MAX_NAME = 80
_AGE = re.compile(r"(\d{1,5})([hdw])", re.ASCII)
_HOURS = {"h": 1, "d": 24, "w": 168}
_NAMED = b'{"type":"named","name":'


@dataclass(frozen=True, kw_only=True)
class RunListing:
    id: str
    path: Path
    created: datetime
    name: str | None = None
    prompt: str = ""
    title: str = ""
    lanes: tuple[str, ...] = ()
    winner: str | None = None
    against: str | None = None
    """The lane that the others might replace. It counts as the winner until one of them does."""
    rounds: int = 0
    load: bool = False
    unfinished: bool = False
    workload: str = ""
    """A digest of what was asked, and how. It leaves out the lanes and the number of rounds."""
    line_up: str = ""
    """A digest of the lanes."""
    problem: str | None = None
    """Why the file cannot be opened. It is listed all the same, so that it can be found and deleted."""

    def matches(self, query: str) -> bool:
        """Whether every word of the query is somewhere in the id, date, name, prompt or lanes."""
        date = f"{self.created:%Y-%m-%d}"
        text = "\n".join([self.id, date, self.name or "", self.prompt, *self.lanes]).casefold()
        return all(word in text for word in query.casefold().split())


def _line_ending_at(data: mmap.mmap, end: int) -> tuple[int, Record | None]:
    """The start of the line that ends here, and its record if the line is complete."""
    start = data.rfind(b"\n", 0, end - 1) + 1
    try:
        return start, record_decoder.decode(data[start:end])
    except (ValueError, RecursionError):
        return start, None


def _last_record(data: mmap.mmap) -> Record | None:
    """The last record, not counting a name or a pick that the user added after the race."""
    end, record = _line_ending_at(data, len(data))
    while record and isinstance(record.event, Named | Picked):
        end, record = _line_ending_at(data, end)
    return record


def _last_name(data: mmap.mmap) -> str | None:
    """The run's name. More rounds may follow it, so the bytes are searched backwards without decoding."""
    end = len(data)
    while (found := data.rfind(_NAMED, 0, end)) > 0:
        end, record = _line_ending_at(data, data.find(b"\n", found) + 1 or len(data))
        if record and isinstance(record.event, Named):
            return record.event.name
    return None


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]


def _workload(header: Header) -> str:
    sent = msgspec.structs.replace(
        header.workload, warmup=0, budget=None, require=(), expect=None, may_call=()
    )
    load = header.load and (header.load.by, header.load.steps, sorted(header.load.goodput))
    files = [file.sha256 for file in header.attachments]
    return _digest([header.prompt, header.cases, header.settings, header.conditions, files, sent, load])


def _line_up(header: Header) -> str:
    return _digest(
        sorted(_digest([s.provider, s.model, s.api, s.url, s.entry.settings]) for s in header.lanes)
    )


def _title(header: Header) -> str:
    spoken = {f"[{file.name}]": f"{SPOKEN_TURN}, from {file.name}" for file in header.recordings.values()}
    question = spoken.get(header.prompt) or opening_question(header)
    cases = len(header.cases.items) if header.cases else 1
    return question if cases < 2 else f"{cases:,} cases: {question}"


def _listing(path: Path) -> RunListing:
    header = read_header(path)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        last, name = _last_record(data), _last_name(data)
    # A winner that an earlier rule chose may be none today.
    if last and isinstance(last.event, Outcome) and (last.event.outcome or last.event.winner is None):
        winner, rounds, unfinished = last.event.winner, max(last.round - header.workload.warmup, 0), False
    else:
        run = Playback.open(path).final
        decisions = decide(run)
        winner, unfinished = winner_of(outcome_of(run, decisions), decisions), run.unfinished
        rounds = len(run.timed_rounds) if isinstance(run, RaceRun) else 0
    lanes = dict[int | None, str](enumerate(map(shown_name, header.lanes)))
    return RunListing(
        id=header.id,
        path=path,
        created=header.created_at.astimezone(),
        name=name or None,
        prompt=header.prompt,
        title=_title(header),
        lanes=tuple(lanes.values()),
        winner=lanes.get(winner),
        against=lanes.get(header.against),
        rounds=rounds,
        load=header.load is not None,
        unfinished=unfinished,
        workload=_workload(header),
        line_up=_line_up(header),
    )


def list_runs() -> list[RunListing]:
    """The saved runs, newest first."""
    listings: list[RunListing] = []
    for path in runs_folder().glob(f"*{SUFFIX}"):
        try:
            with attempt_to("read", path):
                listings.append(_listing(path))
        except InputError as error:
            with contextlib.suppress(OSError):  # It was deleted a moment ago.
                changed = datetime.fromtimestamp(path.stat().st_mtime).astimezone()
                listings.append(RunListing(id=path.stem, path=path, created=changed, problem=str(error)))
    return sorted(listings, key=lambda listing: (listing.created, listing.id), reverse=True)


def _last_run_path() -> Path | None:
    try:
        return Path(os.fsdecode(last_run_pointer().read_bytes()))
    except OSError:
        return None


def _last_run() -> Path:
    if path := _last_run_path():
        if not path.is_file():
            raise InputError(f"The last run was saved to {path}, and is no longer there.")
        return path
    if listings := list_runs():
        return listings[0].path
    raise InputError("There is no saved run yet. Race first: streamrace fake:fast fake:slow")


def _by_age(age: re.Match[str], like: Header | None, listings: list[RunListing]) -> Path:
    """The newest finished run of at least this age that is like the given one, or else like the last."""
    model, now = like or read_header(_last_run()), datetime.now().astimezone()
    kind = _workload(model), _line_up(model)
    alike = [s for s in listings if (s.workload, s.line_up) == kind and not s.unfinished]
    alike = [listing for listing in alike if not like or listing.id != like.id]
    for listing in alike:
        if (now - listing.created).total_seconds() >= int(age[1]) * _HOURS[age[2]] * 3600:
            return listing.path
    oldest = f"The oldest is {alike[-1].id}." if alike else "There is no other like it yet."
    raise InputError(f"No run with the same lanes and workload as {model.id} is {age[0]} old. {oldest}")


def find_pair(before: str, after: str) -> tuple[Path, Path]:
    """Two runs to compare. If one is given by its age, it is a run like the other."""
    if _AGE.fullmatch(after) and not _AGE.fullmatch(before):
        first = find_run(before)
        return first, find_run(after, read_header(first))
    second = find_run(after)
    return find_run(before, read_header(second)), second


def find_run(reference: str, like: Header | None = None) -> Path:
    """Finds a run by `last`, a path, an id, a name, the start of an id, or an age, tried in that order."""
    if reference == LAST:
        return _last_run()
    # Unlike pathlib's, these do not raise on text that cannot be a path.
    if os.path.exists(reference) and not os.path.isdir(reference):  # noqa: PTH110, PTH112
        return Path(reference)
    listings = list_runs()
    found = (
        [listing for listing in listings if listing.id == reference]
        or [listing for listing in listings if listing.name == reference]
        or [listing for listing in listings if reference and listing.id.startswith(reference)]
    )
    if len(found) > 1:
        raise InputError(f"{reference!r} could be {listed([s.id for s in found], 5)}. Give a whole id.")
    if not found and (age := _AGE.fullmatch(reference)):
        return _by_age(age, like, listings)
    if not found:
        hint = did_you_mean(reference, [LAST, *(listing.name for listing in listings if listing.name)])
        raise InputError(
            f"There is no run {reference!r}.{hint} Give a run file, {LAST}, an age such as 7d, "
            "or an id or name from: streamrace runs"
        )
    return found[0].path


def name_run(path: Path, name: str) -> list[RunListing]:
    """Names a run, and returns the runs that gave the name up. An empty name removes the old one."""
    name = name.strip()
    if name == LAST:
        raise InputError(f"{LAST!r} always means the newest run. Choose another name.")
    if len(name) > MAX_NAME or not name.isprintable():
        raise InputError(
            f"A run's name is one line of at most {MAX_NAME} characters: {one_line(name, 40)!r}."
        )
    with attempt_to("name", path):
        read_header(path)
        append(path, Record(0, 0, None, Named(name)))
    # A run that is not listed cannot be found by its name, so it takes the name from none that can.
    if not (name and is_listed(path)):
        return []
    former = [each for each in list_runs() if each.name == name and not each.path.samefile(path)]
    for listing in former:
        name_run(listing.path, "")
    return former


def is_listed(path: Path) -> bool:
    return path.suffix == SUFFIX and path.absolute().parent.resolve() == runs_folder().resolve()


def delete_run(path: Path) -> None:
    """Deletes a run. A file outside the data folder is deleted only if it really is a run."""
    with attempt_to("delete", path):
        if path.absolute().parent != runs_folder():
            read_header(path)
        was_last = (last := _last_run_path()) and last.resolve() == path.resolve()
        path.unlink()
        if was_last:
            last_run_pointer().unlink(missing_ok=True)
