"""Times opening a large run, summing up a long one, listing many, and making a GIF."""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import click

from streamrace.export.options import ExportOptions
from streamrace.export.write import export_run
from streamrace.providers import events
from streamrace.providers.simulated import THOUGHT
from streamrace.providers.spec import LaneEntry
from streamrace.race import history, records
from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup
from streamrace.race.results.summary import summarize
from streamrace.race.results.verdict import verdict_of
from streamrace.race.runs.playback import Playback
from streamrace.race.runs.run_file import new_header

LANES = 4


def run_file(chunks: int, seconds: float) -> bytes:
    header = new_header(Setup(lanes=(LaneEntry("fake:fast"),) * LANES).asking("Why is the sky blue?").plan())
    choose, words, record = random.Random(0).choice, THOUGHT.split(), records.Record
    lines = [record(0, 1, None, records.RoundBegan(1)), record(0, 1, None, records.Released())]
    lines += [record(0, 1, lane, e) for lane in range(LANES) for e in (events.Attempt(), events.Sent())]
    lines += [
        record(round(seconds * (n + 1) / chunks, 6), 1, n % LANES, events.Text(f" {choose(words)}"))
        for n in range(chunks)
    ]
    lines += [
        record(seconds, 1, lane, e) for lane in range(LANES) for e in (events.End(), records.LaneFinished())
    ]
    lines += [
        record(seconds, 1, None, e)
        for e in (records.RoundEnded(), records.RunEnded(), records.Outcome(0, "first"))
    ]
    return b"".join(map(records.encode_line, [header, *lines]))


def long_race(rounds: int) -> bytes:
    """Three lanes on as many checked cases."""
    lanes, dice, record = range(3), random.Random(0), records.Record
    cases = [{"prompt": f"Is {number} a number?", "expect": "yes"} for number in range(rounds)]
    lines = [new_header(with_keys(Setup(), {"lanes": ["fake:fast"] * len(lanes), "cases": cases}).plan())]
    for number in range(1, rounds + 1):
        start = [records.RoundBegan(rounds, case=number - 1), records.Released()]
        lines += [record(number, number, None, event) for event in start]
        for lane in lanes:
            first = number + dice.uniform(0.1, 0.2 + lane / 10)
            words = [dice.choices(["Yes", "No"], [9, 1])[0], *[" it is"] * 9]
            lines += [record(number, number, lane, event) for event in (events.Attempt(), events.Sent())]
            reply = [*map(events.Text, words), events.End(), records.LaneFinished()]
            lines += [record(first + n / 100, number, lane, event) for n, event in enumerate(reply)]
        lines.append(record(number + 1, number, None, records.RoundEnded()))
    return b"".join(map(records.encode_line, [*lines, record(rounds + 1, rounds, None, records.RunEnded())]))


@contextmanager
def timed(what: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - began:.2f} s")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--chunks", default=1_000_000)
@click.option("--rounds", default=5000)
@click.option("--runs", default=1000)
@click.option("--gif-seconds", default=10)
def main(chunks: int, rounds: int, runs: int, gif_seconds: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        usual = run_file(2000, 5)
        for number in range(runs):
            (folder / f"{number}.jsonl").write_bytes(usual)
        with (
            patch.object(history, "runs_folder", lambda: folder),
            timed(f"list {runs:,} runs of 2,000 chunks"),
        ):
            assert len(history.list_runs()) == runs

        path, gif = folder / "race.run", folder / "race.gif"
        path.write_bytes(run_file(chunks, chunks / 1000))
        with timed(f"open a run of {chunks:,} chunks"):
            Playback.open(path)

        path.write_bytes(long_race(rounds))
        run = Playback.open(path).final
        with timed(f"the verdict of {rounds:,} rounds, which the dashboard waits for"):
            verdict_of(run)
        with timed("their whole summary"):
            summarize(run)

        path.write_bytes(run_file(gif_seconds * LANES * 100, gif_seconds))
        with timed(f"a GIF of {gif_seconds} s, {LANES} lanes at 100 chunks a second"):
            export_run(Playback.open(path), gif, ExportOptions())
        print(f"its size: {gif.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
