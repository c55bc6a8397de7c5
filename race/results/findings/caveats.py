"""Caveats: what makes a result less fair or less certain than its numbers look. These suit any run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ....common.text import counted, duration, listed, one_line
from ....providers.events import Failure
from ...figures.cell import Cell
from ...runs.base import BaseRun
from .finding import Finding, Name, Quoted, Words, series

_LATE_MS = 25
_DEVICES = ("cpu", "cuda", "mps")
_RELEASE = re.compile(
    r"([-@:](latest|free|nitro|floor|\d{4}-?\d\d-?\d\d|\d\d-\d{4}|\d\d-\d\d|\d{4}|00\d)|\.gguf)+$"
)


def _model_family(name: str) -> str:
    """A model's name without its owner, its date, or a vendor's way with punctuation."""
    return re.sub(r"[\W_]", "", _RELEASE.sub("", name.lower().rpartition("/")[2]))


def failed(claim: Words, failure: Failure) -> Finding:
    advice = failure.advice and Quoted(failure.advice)
    return Finding("failure", claim, ": ", Quoted(failure.closed_message), advice)


def when(cells: Sequence[Cell], count: int) -> str:
    """Such as " in 3 rounds". The cells are one lane's."""
    return f" in {counted(count, cells[0].trial)}" if sum(cell.tally.requests for cell in cells) > 1 else ""


def ending(run: BaseRun) -> Iterator[Finding]:
    if run.unfinished:
        yield Finding("caveat", "The run is unfinished", ": ", "its record stops short.")
    if run.save_error:
        unsaved = "The run could not be saved (", Quoted(run.save_error), ")"
        yield Finding(
            "caveat", (unsaved, ", so single requests' results may be missing" * bool(run.header.load))
        )
    if run.stopped and run.cells:
        yield Finding("caveat", Quoted(run.stopped.cause), "")
    if ceiling := run.header.cap.ceiling:
        grounds = f"though output_tokens is {run.header.workload.output_tokens}."
        yield Finding("caveat", f"max_tokens holds the token cap to {ceiling}", ", ", grounds)


def unlike_replies(run: BaseRun) -> Iterator[Finding]:
    """The lanes whose replies came from another model, were cut off, or began with reasoning."""
    header, cut, thinkers = run.header, list[Words](), list[Words]()
    for lane, spec in enumerate(header.lanes):
        name, cells = Name(lane), run.cells_of(lane)
        served = sorted({model for cell in cells for model in cell.tally.served_models})
        if others := [
            Quoted(one_line(m, 80)) for m in served if _model_family(m) != _model_family(spec.model)
        ]:
            claim = name, " was answered by ", series(others)
            yield Finding("caveat", claim, ", ", "not by the model that it asked for.")
        # A generated prompt, like ignore_eos, asks for a reply that runs to the token cap.
        is_meant = header.prompt_is_generated or header.settings.overridden_by(spec.entry.settings).ignore_eos
        count = sum(cell.tally.capped if cell.traffic else cell.tally.flaws["cut off"] for cell in cells)
        if count and not is_meant:
            cut.append((name, when(cells, count)))
        if any(cell.tally.thought and cell.tally.answered and not cell.tally.tasks for cell in cells):
            thinkers.append(name)
    if cut:
        claim = "The token cap cut off ", series(cut, most=len(cut))
        yield Finding("caveat", claim, advice="Raise --max-tokens for whole answers.")
    if thinkers and len(header.lanes) > 1:
        advice = "A first token may be reasoning, so compare first answer."
        yield Finding("caveat", (series(thinkers), " thought before answering"), advice=advice)


def estimated(lanes: Sequence[int]) -> Iterator[Finding]:
    if lanes:
        claim = "Counts and speeds marked ~ are estimated from the text"
        yield Finding("note", claim, ": ", (series(list(map(Name, lanes))), "."))


def remarks_of_lanes(run: BaseRun) -> Iterator[Finding]:
    for lane in range(len(run.names)):
        cells = run.cells_of(lane)
        if dropped := sorted({name for cell in cells for name in cell.tally.dropped}):
            claim = Name(lane), f" does not take {listed(dropped, most=9)}"
            yield Finding("caveat", claim, ", ", "so raced without.")
        # With one round, a lane's notes stand under its answer.
        if sum(len(cell.traces) for cell in cells) != 1:
            for note in dict.fromkeys(note for cell in cells for note in cell.tally.notes):
                yield Finding("caveat", Name(lane), ": ", Quoted(note))


def sharing(shared: Iterable[tuple[int, str | None]]) -> Iterator[Finding]:
    """`shared` pairs lanes with the device or machine that each shared."""
    users: defaultdict[str, list[Words]] = defaultdict(list)
    for lane, place in sorted((lane, place) for lane, place in set(shared) if place):
        users[place].append(Name(lane))
    for place, lanes in users.items():
        claim = (series(lanes), f" shared one {'device' if place.startswith(_DEVICES) else 'machine'}")
        yield Finding("caveat", claim, "; ", "--solo gives each the whole of it.")


def lag(lates_ms: Iterable[float]) -> Iterator[Finding]:
    if (late := max(lates_ms, default=0)) > _LATE_MS:
        yield Finding("caveat", "This machine was busy", ": ", f"a time may be up to {duration(late)} late.")
