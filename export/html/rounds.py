"""Each round as the page shows it: the conversation, every lane's answer, and the data for its replay."""

from base64 import b64encode
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...common.text import figure_with_unit
from ...providers.audio.pcm import encode_wav
from ...providers.request import Message
from ...race.metrics.trace import Trace
from ...race.records import Record
from ...race.results.case_grid import Grid, grid_of, places_in
from ...race.results.plot import Plot
from ...race.results.plots import token_curves
from ...race.results.status_text import activity
from ...race.results.summary import Summary
from ...race.results.tables import every_figure_table
from ...race.runs.playback import Playback
from ...race.runs.race_run import RaceRun, Round
from .keyframes import Keyframe, by_trace, duration_of, keyframes

_MOST_REPLAYS = 1000
_MOST_CURVES = 30
_AUDIO_BYTES = 15_000_000
_KEYFRAMES_IN_A_PAGE = 40_000
_KEYFRAMES_IN_A_LANE = 1500
_SHORTEST_STEP_S = 0.01


class LaneInRound(NamedTuple):
    number: int
    trace: Trace
    result: str
    """Its place, or why it has none."""
    deciding: str
    """The figure that decides its place."""
    won: bool
    keyframes: list[Keyframe]


class ShownRound(NamedTuple):
    round: Round
    case: str
    earlier: list[Message]
    """What every lane was sent before the question."""
    length_s: float
    lanes: list[LaneInRound]
    curves: Plot | None
    replayed: bool


def _earlier(round_: Round) -> list[Message]:
    question = round_.question
    system = [Message("system", question.settings.system)] if question.settings.system else []
    messages = [*system, *question.recorded, *question.asked.messages]
    return messages[:-1] if messages and messages[-1].role == "user" else messages


def _audio_urls(rounds: list[Round]) -> dict[Trace, str]:
    """Each reply's speech as a data URL, while the page has room for more."""
    urls, room = {}, _AUDIO_BYTES
    for trace in (trace for round_ in rounds for trace in round_.traces):
        spoken = [step.speech for step in trace.every_step if step.speech]
        if spoken and len(pcm := b"".join(each.pcm for each in spoken)) <= room:
            room -= len(pcm)
            urls[trace] = f"data:audio/wav;base64,{b64encode(encode_wav(pcm, spoken[0].rate)).decode()}"
    return urls


def _shown_rounds(
    run: RaceRun, grid: Grid, records: Iterable[Record], order: list[int], with_text: bool
) -> list[ShownRound]:
    metric, rounds, records_of = run.metric, run.timed_rounds or run.rounds[-1:], by_trace(run, records)
    cases = {row.round: row.case for row in grid.rows}
    # Many rounds share the page's keyframes, so each gets a coarser replay.
    replays = max(min(len(rounds), _MOST_REPLAYS) * len(run.names), 1)
    most_keyframes = min(max(_KEYFRAMES_IN_A_PAGE // replays, 4), _KEYFRAMES_IN_A_LANE)
    # A limit is on a whole run, so it bars a lane only from a round that is the whole run.
    require = run.requirements if len(rounds) == 1 else ()

    def shown(round_: Round, replayed: bool) -> ShownRound:
        length = round(max(_SHORTEST_STEP_S, *map(duration_of, round_.traces)), 4)
        step, standings = max(length / most_keyframes, _SHORTEST_STEP_S), places_in(round_, metric, require)

        def lane(index: int) -> LaneInRound:
            trace, standing = round_.traces[index], standings[index]
            unplaced = "misses a limit" if standing.faults.missed else trace.mark if trace.answered else None
            value = metric.of(trace) if trace.answered else None
            return LaneInRound(
                index,
                trace,
                standing.placing or unplaced or activity(trace, 0),
                "" if value is None else figure_with_unit(value, metric.unit, metric.is_estimated(trace)),
                standing.place == 1 and len(round_.traces) > 1,
                keyframes(records_of[trace] if replayed else [], trace, step, with_text),
            )

        curves = token_curves(round_.traces, length) if len(rounds) <= _MOST_CURVES and not cases else None
        lanes = list(map(lane, order))
        return ShownRound(round_, cases.get(round_, ""), _earlier(round_), length, lanes, curves, replayed)

    return [shown(round_, index < _MOST_REPLAYS) for index, round_ in enumerate(rounds)]


def replay_values(playback: Playback, summary: Summary, with_text: bool) -> dict[str, Any]:
    """What the page's template needs of the rounds. A load test has none."""
    if not isinstance(run := playback.final, RaceRun):
        return {}
    grid = grid_of(run)
    # Cases follow the scoreboard. A lone replay does not, since that would give away its finish.
    ranked = [row.lane for row in summary.scoreboard.rows] if grid.rows else []
    order = list(dict.fromkeys([*ranked, *range(len(run.names))]))
    rounds = _shown_rounds(run, grid, playback.records, order, with_text)
    return {
        "run": run,
        "rounds": rounds,
        "grid": grid if grid.rows else None,
        "order": order,
        "audio": _audio_urls([each.round for each in rounds if with_text]),
        "several_cases": len({each.question.case for each in run.timed_rounds}) > 1,
        "most_replays": _MOST_REPLAYS,
        "replays": {
            each.round.number: {"length": each.length_s, "lanes": [lane.keyframes for lane in each.lanes]}
            for each in rounds
            if each.replayed
        },
        "every_metric": every_figure_table(run),
    }
