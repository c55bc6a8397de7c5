"""How a run was made, in words: what a reader needs to judge it or to repeat it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...common.text import counted, listed, one_line, size
from ...providers.protocols.base.json_fields import encode_json
from ...providers.request import Settings
from ..plan.load_shape import LoadShape
from ..plan.workload import Workload, length_label
from ..records import Header

_OF_A_RACE = (
    "Every lane got the same prompt. A time runs from the moment that the request left on an open "
    "connection, in the attempt that answered, and a chunk is stamped as it is read. A request that failed "
    "ranks last. A dash is a figure that is not defined, and ~ marks an estimate."
)
_OF_A_LOAD_TEST = (
    "Every lane got the same requests. Times run from the moment that a request {}. Rates count only the "
    "requests that were answered. A failure ranks last in every percentile, and a percentile that the "
    "sample cannot support is a dash."
)
_TIMED_FROM = {"rate": "was due, so waiting to be sent counts", "concurrency": "left on an open connection"}
_SPEECH = {
    True: "sent at its own pace, and timed from its last sound",
    False: "uploaded first, so the time to detect its end is left out",
}


class Method(NamedTuple):
    facts: dict[str, str]
    principles: str = ""
    lanes: Sequence[str] = ()
    """Each as it was given, with its own settings."""
    system_prompt: str = ""


def has_speech(header: Header) -> bool:
    """Whether a voice lane was spoken to."""
    return header.has_recording and any(lane.is_voice for lane in header.lanes)


def method_of(header: Header, bars: str = "") -> Method:
    """`bars` are the rules by which some lane cannot win."""
    settings = [f"max_tokens {header.cap}", describe_settings(replace(header.settings, max_tokens=None))]
    found = {
        "Run": header.id,
        "Date": f"{header.created_at:%Y-%m-%d %H:%M %Z}",
        "Settings": ", ".join(filter(None, settings)),
        "Traffic": _traffic(header.load) if header.load else "",
        "Workload": _workload(header.workload, "request" if header.load else "round"),
        "Speech": _SPEECH[header.conditions.paced] if has_speech(header) else "",
        "Judge": header.judge.entry.lane if header.judge else "",
        "Against": header.lanes[header.against].name if header.against is not None else "",
        "Answers from run": header.graded_from or "",
        "Cannot win": bars,
        "Prices": _prices(header),
        "Rules": _rules(header),
        "Files": ", ".join(f"{file.name} ({size(file.size)})" for file in header.attachments),
        "Machine": ", ".join(_machine_fact(name, value) for name, value in header.machine.items()),
        "Version": f"streamrace {header.version}",
    }
    lanes = (
        [lane.entry.lane, describe_settings(lane.entry.settings), "simulated" if lane.simulated else ""]
        for lane in header.lanes
    )
    return Method(
        {name: one_line(value, 2000) for name, value in found.items() if value},
        _OF_A_LOAD_TEST.format(_TIMED_FROM[header.load.by]) if header.load else _OF_A_RACE,
        [one_line(", ".join(filter(None, parts)), 2000) for parts in lanes],
        header.settings.system or "",
    )


def describe_settings(settings: Settings) -> str:
    shown = settings.given() | ({"tools": [tool.name for tool in settings.tools]} if settings.tools else {})
    # In JSON its line breaks would be spelt out.
    shown |= {"system": one_line(settings.system, 200)} if settings.system else {}
    return ", ".join(f"{name} {one_line(encode_json(value), 200)}" for name, value in shown.items())


def _traffic(shape: LoadShape) -> str:
    ends = [counted(shape.requests, "request")] if shape.requests else []
    ends += [f"{shape.duration_s:g} s"] if shape.duration_s else []
    if shape.search_up_to:
        parts = [f"a search up to {shape.in_words(shape.search_up_to)}"]
    else:
        *levels, last = shape.steps
        parts = [listed([*(f"{level:g}" for level in levels), shape.in_words(last)], most=len(shape.steps))]
    parts += [f"{shape.arrivals} arrivals"] if shape.by == "rate" else []
    parts += [f"{' or '.join(ends)} per step"] if ends else []
    parts += [f"good if {limit}" for limit in shape.goodput]
    parts += ["sent from a Ray cluster"] if shape.ray else []
    return "; ".join(parts)


def _workload(workload: Workload, trial: str) -> str:
    lengths = {"input": workload.input_tokens, "output": workload.output_tokens}
    parts = [counted(workload.warmup, f"warm-up {trial}")] if workload.warmup else []
    parts += [f"{which} tokens {length}" for which, length in lengths.items() if length]
    parts += [f"lengths {'/'.join(map(length_label, workload.lengths))}"] if workload.lengths else []
    parts += ["every turn of a conversation"] if workload.every_turn else []
    parts += ["logged calls as whole tasks"] if workload.tasks else []
    parts += {"none": [], "prefix": ["prefixes cached"], "all": ["caches allowed"]}[workload.cache_mode]
    parts += [f"expect {one_line(encode_json(workload.expect), 200)}"] if workload.expect else []
    return ", ".join(parts)


def _prices(header: Header) -> str:
    given = ((lane.name, lane.entry.options.price) for lane in header.lanes)
    parts = [f"{name} ${price.input:g} in, ${price.output:g} out" for name, price in given if price]
    return f"as given, per million tokens: {'; '.join(parts)}" if parts else ""


def _rules(header: Header) -> str:
    conditions = header.conditions
    opened = "after" if conditions.cold else "before"
    rules = [] if header.load else [f"connections opened {opened} the start"]
    rules += ["lanes on one machine in turn"] if conditions.solo else []
    return ", ".join([*rules, f"retries {conditions.retries}", f"timeout {conditions.timeout:g} s"])


def _machine_fact(name: str, value: str | int) -> str:
    if name == "cores" and isinstance(value, int):
        return counted(value, "core")
    return f"Python {value}" if name == "python" else str(value)
