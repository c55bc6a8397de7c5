"""Measures a load test at 256 streams: how many are really open, timing error, CPU per chunk and memory."""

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

STREAMS = 256
PACED, PACED_CHUNKS = "ttft200-jitter200-gap30-n100", 100
BURST, BURST_CHUNKS = "ttft1-gap0-n1000", 1000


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
    options = arguments(__doc__).parse_args()
    with scratch_home() as home, pacer(options.pacer) as server:
        saved = home / "load.jsonl"

        def load(script: str, waves: int) -> Footprint:
            traffic = ["--concurrency", str(STREAMS), "--requests", str(waves * STREAMS)]
            return watched(
                [*STREAMRACE, "load", *server.lanes(1, script), "-p", "Go", "--save", str(saved), *traffic]
            )

        print(
            "| | open at once | first token error, ms | chunk gap error, ms | memory, MB |\n"
            + "| --- " * 5
            + "|"
        )

        def row(name: str, measured: dict[str, list[float]], memory: str) -> None:
            errors = server.errors(measured, truth := server.truth())
            cells = [name, most_open(truth), *map(spread, errors), memory]
            print(f"| {' | '.join(map(str, cells))} |")

        began = time.process_time()
        baseline = bare_socket(server, PACED, STREAMS, 4 * STREAMS)
        baseline_us = (time.process_time() - began) / (4 * STREAMS * PACED_CHUNKS) * 1e6
        row(f"bare socket, {4 * STREAMS:,} requests", {each.key: each.chunk_ms for each in baseline}, "–")
        paced: list[Footprint] = []
        for waves in (4, 40):
            paced.append(load(PACED, waves))
            row(f"{waves * STREAMS:,} requests", arrivals(loaded_results(saved)), f"{paced[-1].peak_mb:.0f}")
        alone_us = engine_us(paced[0], paced[1], 36 * STREAMS * PACED_CHUNKS)
        burst_us = engine_us(load(BURST, 1), load(BURST, 4), 3 * STREAMS * BURST_CHUNKS)
        print(f"\nEngine CPU per chunk at full speed: {burst_us:.0f} µs")
        print(f"When each chunk is read alone: {alone_us:.0f} µs, and for a bare socket {baseline_us:.0f} µs")


if __name__ == "__main__":
    main()
