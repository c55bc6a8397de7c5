"""Caveats: what makes a result less fair or less certain than its numbers look. These suit any run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ....common.text import duration, listed, one_line
from ....providers.events import Failure
from ...figures.cell import Cell
from ...records import Header
from .finding import Finding, Kind, Name, Quoted, Words, series

_LATE_MS = 25
_DEVICES = ("cpu", "cuda", "mps")
UNFINISHED = Finding("caveat", "The run is unfinished", ": ", "its record stops short.")
_RELEASE = re.compile(
    r"([-@:](latest|free|nitro|floor|\d{4}-?\d\d-?\d\d|\d\d-\d{4}|\d\d-\d\d|\d{4}|00\d)|\.gguf)+$"
)


def _model_family(name: str) -> str:
    """A model's name without its owner, its date, or a vendor's way with punctuation."""
    return re.sub(r"[\W_]", "", _RELEASE.sub("", name.lower().rpartition("/")[2]))


def failed(kind: Kind, claim: Words, failure: Failure) -> Finding:
    return Finding(
        kind, claim, ": ", Quoted(failure.closed_message), failure.advice and Quoted(failure.advice)
    )


def other_model(lane: int, asked: str, served: Iterable[str | None]) -> Iterator[Finding]:
    if others := sorted(
        model for model in set(served) if model and _model_family(model) != _model_family(asked)
    ):
        claim = (Name(lane), " was answered by ", series([Quoted(one_line(model, 80)) for model in others]))
        yield Finding("caveat", claim, ", ", "not by the model that it asked for.")


def thinking(cells: Sequence[Cell], lanes: int) -> Iterator[Finding]:
    thinkers = dict.fromkeys(Name(cell.lane) for cell in cells if cell.tally.thought and not cell.tally.tasks)
    if lanes > 1 and thinkers:
        advice = "A first token may be reasoning, so compare first answer."
        yield Finding("caveat", (series(list(thinkers)), " thought before answering"), advice=advice)


def capped(how_often: Mapping[int, str], header: Header) -> Iterator[Finding]:
    # A generated prompt, like ignore_eos, asks for a reply that runs to the token cap, so that is no flaw.
    lanes = [
        (Name(lane), when)
        for lane, when in how_often.items()
        if not header.settings.overridden_by(header.lanes[lane].entry.settings).ignore_eos
    ]
    if lanes and not header.prompt_is_generated:
        claim = ("The token cap cut off ", series(lanes, most=len(lanes)))
        yield Finding("caveat", claim, advice="Raise --max-tokens for whole answers.")


def estimated(lanes: Sequence[int]) -> Iterator[Finding]:
    if lanes:
        claim = "Counts and speeds marked ~ are estimated from the text"
        yield Finding("note", claim, ": ", (series(list(map(Name, lanes))), "."))


def dropped_settings(cells: Sequence[Cell]) -> Iterator[Finding]:
    """The cells are one lane's."""
    if dropped := sorted({name for cell in cells for name in cell.tally.dropped}):
        claim = (Name(cells[0].lane), f" does not take {listed(dropped, most=9)}")
        yield Finding("caveat", claim, ", ", "so raced without.")


def token_cap(header: Header) -> Iterator[Finding]:
    if ceiling := header.cap.ceiling:
        grounds = f"though output_tokens is {header.workload.output_tokens}."
        yield Finding("caveat", f"max_tokens holds the token cap to {ceiling}", ", ", grounds)


def lag(lates_ms: Iterable[float]) -> Iterator[Finding]:
    if (late := max(lates_ms, default=0)) > _LATE_MS:
        yield Finding("caveat", "This machine was busy", ": ", f"a time may be up to {duration(late)} late.")


def sharing(shared: Iterable[tuple[int, str | None]]) -> Iterator[Finding]:
    """`shared` pairs lanes with the device or machine that each shared."""
    users: defaultdict[str, list[Words]] = defaultdict(list)
    for lane, place in sorted((lane, place) for lane, place in set(shared) if place):
        users[place].append(Name(lane))
    for place, lanes in users.items():
        claim = (series(lanes), f" shared one {'device' if place.startswith(_DEVICES) else 'machine'}")
        yield Finding("caveat", claim, "; ", "--solo gives each the whole of it.")
