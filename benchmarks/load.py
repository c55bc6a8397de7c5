"""Measures a load test beside a bare socket: timing, CPU and memory."""

import time
from itertools import accumulate
from typing import Any

from contenders import bare_socket
from rig import (
    STREAMRACE,
    Footprint,
    arguments,
    arrivals,
    loaded_results,
    pacer,
    scratch_home,
    spread,
    watched,
)

PACED, PACED_CHUNKS = "ttft200-jitter200-gap30-n100", 100
BURST, BURST_CHUNKS = "ttft1-gap0-n1000", 1000
HEADINGS = (
    "",
    "open at once",
    "first token error, ms",
    "chunk gap error, ms",
    "CPU per chunk, µs",
    "at full speed",
    "memory after two waves, MB",
    "at the end",
)


def most_open(truth: dict[str, Any]) -> int:
    """The peak number of open streams, according to the server's log."""
    changes = [
        (at, n) for each in truth.values() for at, n in ((each["received"], 1), (each["sent"][-1], -1))
    ]
    return max(accumulate(change for _, change in sorted(changes)))


def engine_us(short: Footprint, long: Footprint, more_chunks: int) -> float:
    """The engine's CPU time per chunk, from the difference between two runs, which leaves out start-up."""
    return (list(long.cpu_s.values())[1] - list(short.cpu_s.values())[1]) / more_chunks * 1e6


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--waves", type=int, default=10, help="requests for each stream in the long run")
    parser.add_argument("--streams", type=int, default=256)
    options = parser.parse_args()
    streams = options.streams
    with scratch_home() as home, pacer(options.pacer) as server:
        saved = home / "load.jsonl"

        def load(script: str, waves: int) -> Footprint:
            traffic = ["--concurrency", str(streams), "--requests", str(waves * streams)]
            return watched(
                [*STREAMRACE, "load", *server.lanes(1, script), "-p", "Go", "--save", str(saved), *traffic]
            )

        def row(name: str, measured: dict[str, list[float]], *figures: float) -> None:
            errors = server.errors(measured, truth := server.truth())
            cells = [name, most_open(truth), *map(spread, errors), *(f"{each:.0f}" for each in figures)]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)

        print(f"| {' | '.join(HEADINGS)} |\n{'| --- ' * len(HEADINGS)}|")
        began, requests = time.process_time(), options.waves * streams
        baseline, read_by = bare_socket(server, PACED, streams, requests)
        baseline_us = (read_by - began) / (requests * PACED_CHUNKS) * 1e6
        row("bare socket", {each.key: each.chunk_ms for each in baseline}, baseline_us)
        load(BURST, 1)  # The first start compiles the imports.
        burst_us = engine_us(load(BURST, 1), load(BURST, 4), 3 * streams * BURST_CHUNKS)
        short = load(PACED, 2)
        server.truth()
        long = load(PACED, options.waves)
        paced_us = engine_us(short, long, (options.waves - 2) * streams * PACED_CHUNKS)
        row("streamrace", arrivals(loaded_results(saved)), paced_us, burst_us, short.peak_mb, long.peak_mb)


if __name__ == "__main__":
    main()
