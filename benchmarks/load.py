"""A load test at 256 streams: how many are really open, the error, CPU a chunk, and memory as it runs on."""

from itertools import accumulate
from typing import Any

from rig import STREAMRACE, arguments, arrivals, loaded_results, pacer, scratch_home, spread, watched

STREAMS = 256
CHUNKS = 100
SCRIPT = f"ttft200-jitter200-gap30-n{CHUNKS}"


def most_open(truth: dict[str, Any]) -> int:
    """By the server's own log."""
    changes = [
        (at, n) for each in truth.values() for at, n in ((each["received"], 1), (each["sent"][-1], -1))
    ]
    return max(accumulate(change for _, change in sorted(changes)))


def main() -> None:
    options = arguments(__doc__).parse_args()
    with scratch_home() as home, pacer(options.pacer) as server:
        saved, engine_s = home / "load.jsonl", []
        command = [*STREAMRACE, "load", *server.lanes(1, SCRIPT), "-p", "Go", "--save", str(saved)]
        for requests in (2 * STREAMS, 20 * STREAMS):
            footprint = watched([*command, "--concurrency", str(STREAMS), "--requests", str(requests)])
            truth = server.truth()
            errors = server.errors(arrivals(loaded_results(saved)), truth)
            engine_s.append(list(footprint.cpu_s.values())[1])
            print(f"{requests:,} requests; errors are median / p99")
            print(f"  open at once             {most_open(truth)}")
            print(f"  first token error, ms    {spread(errors.first_token_ms)}   (median at most 5)")
            print(f"  chunk gap error, ms      {spread(errors.gap_ms)}")
            print(f"  memory, MB               {footprint.peak_mb:.0f}")
        each_us = (engine_s[1] - engine_s[0]) / (18 * STREAMS * CHUNKS) * 1e6
        print(f"engine CPU a chunk, µs     {each_us:.1f}   (the longer run less the shorter; at most 25)")


if __name__ == "__main__":
    main()
