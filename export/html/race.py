"""The values that race.html needs: a replay of each round, and the charts."""

import base64
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ...common.text import counted, one_line, ordinal
from ...race.metrics.definitions import METRICS
from ...race.metrics.trace import Trace
from ...race.records import Record
from ...race.results.questions import question_in
from ...race.results.standings import counted_rounds, rank, standings_of
from ...race.results.status_text import activity
from ...race.results.summary import Summary
from ...race.results.tables import standings_table
from ...race.runs.race_run import RaceRun, Round
from . import charts
from .keyframes import PANE_METRICS, Keyframe, by_round_and_lane, duration_of, keyframes

_MAX_REPLAYED_ROUNDS = 30
_MAX_KEYFRAMES = 1500
_SHORTEST_STEP_S = 0.01
_MAX_HEADLINE_LENGTH = 160


class LaneReplay(NamedTuple):
    trace: Trace
    result: str
    won: bool
    end: float
    phase_spans: list[charts.PhaseSpan]
    keyframes: list[Keyframe]


class RoundReplay(NamedTuple):
    number: int
    length_s: float
    lanes: list[LaneReplay]
    time_ticks: list[charts.Tick]
    curves: list[charts.Curve]
    token_ticks: list[charts.Tick]


def _replay(
    run: RaceRun, round_: Round, records: dict[tuple[int, int], list[Record]], with_text: bool
) -> RoundReplay:
    length = round(max(_SHORTEST_STEP_S, *map(duration_of, round_.traces)), 4)
    step = max(length / _MAX_KEYFRAMES, _SHORTEST_STEP_S)
    places = {standing.lane: standing.place for standing in rank([round_], METRICS[run.header.metric])}
    recorded_as = run.rounds.index(round_) + 1
    lanes = [
        LaneReplay(
            trace,
            ordinal(place) if (place := places[lane]) else activity(trace, 0),
            place == 1 and len(places) > 1,
            charts.percent(duration_of(trace), length),
            charts.phase_spans(trace, length),
            keyframes(records.get((recorded_as, lane), []), trace, step, with_text),
        )
        for lane, trace in enumerate(round_.traces)
    ]
    curves, token_ticks = charts.token_curves(round_.traces, length)
    return RoundReplay(round_.number, length, lanes, charts.time_ticks(length), curves, token_ticks)


def race_values(
    run: RaceRun, summary: Summary, records: Iterable[Record], numbers_only: bool
) -> dict[str, Any]:
    script = Path(__file__).with_name("replay.js").read_text("utf-8")
    grouped = by_round_and_lane(records)
    rounds = run.timed_rounds or run.rounds[-1:]
    replays = [_replay(run, r, grouped, not numbers_only) for r in rounds[-_MAX_REPLAYED_ROUNDS:]]
    headline, standings = (
        one_line(summary.title, _MAX_HEADLINE_LENGTH),
        standings_of(run, summary.metric),
    )
    return {
        "rounds": rounds,
        "headline": headline or f"A race of {counted(len(run.names), 'lane')}",
        "whole_prompt": summary.title if headline != summary.title.strip() else None,
        "asked": {r.number: question_in(run, r) for r in rounds} if len(summary.questions) > 1 else {},
        "replays": replays,
        "initial_round": max(counted_rounds(run)[-1].number, replays[0].number),
        "replay_data": {
            r.number: {"length": r.length_s, "lanes": [lane.keyframes for lane in r.lanes]} for r in replays
        },
        "pane_metrics": PANE_METRICS,
        "total": METRICS["total_ms"],
        "bar_charts": charts.bar_charts(standings, summary.metric),
        "full_table": standings_table(standings, summary.metric, every_metric=True),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
