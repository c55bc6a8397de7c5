"""Measures the dashboard with eight panes at 500 tokens per second each, on a 160×48 pseudo-terminal."""

import statistics
import subprocess
import time
from collections.abc import Iterator

import psutil
from rig import STREAMRACE, Pacer, arguments, arrivals, pacer, saved_results, scratch_home, spread, terminal

from streamrace.providers.events import Attempt, Sent, Text
from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup
from streamrace.race.records import Record, RoundBegan
from streamrace.race.runs import run_file
from streamrace.race.runs.race_run import RaceRun
from streamrace.render.race_frame import RaceFrame
from streamrace.render.view import ViewOptions, view_of

LANES = 8
WINDOW_S = 6
# Words of many lengths, as in prose, so that every row of every pane changes as it scrolls.
WORDS = [f" {'abcdefghijk'[: 1 + index * 7 % 11]}" for index in range(97)]


def cpu_seconds(processes: list[psutil.Process]) -> list[float]:
    return [sum(process.cpu_times()[:2]) for process in processes]


def under_load(server: Pacer, saved: str) -> None:
    lanes = server.lanes(LANES, "ttft200-gap2-n6500")
    with terminal([*STREAMRACE, *lanes, "-p", "Go", "--save", saved]) as screen:
        assert screen.read(20, until="answering")
        screen.read(1.5)
        processes = [psutil.Process(screen.process.pid), *psutil.Process(screen.process.pid).children()]

        def cores(seconds: float) -> list[float]:
            before = cpu_seconds(processes)
            screen.read(seconds)
            return [(now - then) / seconds for now, then in zip(cpu_seconds(processes), before, strict=True)]

        frames = screen.frames
        drawing, timing = cores(WINDOW_S)
        print(f"frames per second        {(screen.frames - frames) / WINDOW_S:.1f}   (at least 18)")
        print(
            f"cores, screen + engine   {drawing:.2f} + {timing:.2f} = {drawing + timing:.2f}   (at most 0.75)"
        )
        waits = []
        for press in range(16):
            screen.read(0.11)
            start = time.perf_counter()
            screen.send("t")
            assert screen.read(5, until=("tinted by chunk", "wait before chunk", "retrying")[press % 3])
            waits.append((time.perf_counter() - start) * 1000)
        print(f"key to screen, ms        {spread(waits)}   (median / worst; at most 100)")
        assert screen.read(30, until="1st")
        screen.read(1)
        print(f"idle, share of a core    {sum(cores(5)):.1%}   (under 2%)")
        print(f"memory, MB               {sum(p.memory_info().rss for p in processes) / 1e6:.0f}")
        screen.send("q")
        screen.read(10)


def frames_ms(tokens: int) -> Iterator[float]:
    """Yields the time to apply and draw each frame's new tokens, with `tokens` already in every pane."""
    run = RaceRun(run_file.new_header(with_keys(Setup(), {"lanes": ["fake:fast"] * LANES}).plan("Go")))
    run.apply(Record(0, 1, None, RoundBegan(1)))
    for record in (Record(0, 1, lane, event) for lane in range(LANES) for event in (Attempt(), Sent())):
        run.apply(record)
    # Both sizes fill the same time axis, so that only the amount of text differs.
    race_frame, count, pace = RaceFrame(), 0, 20 / tokens
    for frame in range(61):
        start = time.perf_counter()
        for _ in range(25 if frame else tokens):
            count += 1
            at = min(count, tokens) * pace + max(count - tokens, 0) / 500
            for lane in range(LANES):
                run.apply(Record(at, 1, lane, Text(WORDS[(count + lane) % len(WORDS)])))
        race_frame.draw(view_of(run, (), run.last_at, ViewOptions()), 160, 46, routine=frame > 0)
        yield (time.perf_counter() - start) * 1000


def typical_ms(times: tuple[float, ...]) -> float:
    """The median frame time. Frames are averaged in threes, because every third one draws the charts."""
    return statistics.median(statistics.fmean(times[n : n + 3]) for n in range(0, len(times), 3))


def start_up() -> None:
    helps, frames = [], []
    for _ in range(7):
        start = time.perf_counter()
        subprocess.run([*STREAMRACE, "--help"], stdout=subprocess.DEVNULL, check=True)
        helps.append(time.perf_counter() - start)
        start = time.perf_counter()
        with terminal([*STREAMRACE, "fake:fast", "fake:slow", "-p", "Go"]) as screen:
            assert screen.read(10, until="standings")
            frames.append(time.perf_counter() - start)
        time.sleep(0.5)
    print(f"--help, s                {statistics.median(helps):.2f}   (at most 0.3)")
    print(f"first frame, s           {statistics.median(frames):.2f}   (at most 1)")


def main() -> None:
    options = arguments(__doc__).parse_args()
    with scratch_home() as home, pacer(options.pacer) as server:
        start_up()
        under_load(server, str(home / "run.jsonl"))
        gaps = server.errors(arrivals(saved_results(home / "run.jsonl"))).gap_ms
        print(f"chunk gap error, ms      {spread(gaps)}   (median / p99; p99 at most 3)")
        # Interleaved, so that noise affects both alike. The first frames lay out all the earlier text.
        _, *pairs = zip(frames_ms(1000), frames_ms(100_000), strict=True)
        short, long = (typical_ms(times) for times in zip(*pairs, strict=True))
        print(f"a frame, ms              {short:.1f} at 1,000 tokens, {long:.1f} at 100,000")


if __name__ == "__main__":
    main()
