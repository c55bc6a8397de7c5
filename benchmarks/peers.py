"""Compares streamrace, aiperf, guidellm and a bare socket on the same paced server, in one run."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from contenders import Aiperf, Contender, Guidellm, Reading, Streamrace, bare_socket
from rig import STREAMRACE, Pacer, arguments, pacer, scratch_home, spread, terminal, watched

CHUNKS = 100
SCRIPT = f"ttft200-jitter50-gap10-n{CHUNKS}"
REQUESTS = {8: 160, 64: 320}
LONG_REQUESTS = 2560
_TIMEOUT_S = 300


def near(value: float | None, right: float) -> bool:
    return value is not None and abs(value - right) <= max(right * 0.1, 20)


def whole(reading: Reading, tokens: int = 50) -> bool:
    return reading.ok and reading.tokens == tokens


# A peer may describe a fault in any way, as long as it reports a failure and keeps the chunks that arrived.
TEN_SCRIPTS: dict[str, Callable[[Reading], bool]] = {
    "ttft300": lambda r: whole(r) and near(r.chunk_ms[0], 300),
    "per4": lambda r: whole(r, 200) and near(r.speed, 400),
    "per4-nousage": lambda r: r.ok and near(r.tokens, 200) and r.tokens_marked,
    "think30": lambda r: r.ok and near(r.chunk_ms[0], 100) and near(r.first_answer_ms, 400),
    "cut20": lambda r: not r.ok and r.chunks_kept == 20,
    "err20": lambda r: not r.ok and "engine overloaded" in r.error and r.chunks_kept == 20,
    "ping": whole,
    "crlf": whole,
    "big": lambda r: whole(r, 250_049),
    "busy1": lambda r: r.ok and near(r.chunk_ms[0], 100) and near(r.retry_wait_ms, 300),
}


def errors(server: Pacer, readings: list[Reading], where: str) -> dict[str, str]:
    found = server.errors({reading.key: reading.chunk_ms for reading in readings if reading.ok})
    rows = {f"first token, {where}": found.first_token_ms, f"chunk gap, {where}": found.gap_ms}
    return {name: spread(values) for name, values in rows.items() if values}


def measure(tool: Contender, server: Pacer) -> dict[str, str]:
    cells: dict[str, str] = {}
    for streams, requests in REQUESTS.items():
        footprint = watched(tool.command(server, SCRIPT, streams, requests, dashboard=False))
        cells |= errors(server, tool.readings(dashboard=False), f"{streams} streams")
    if tool.has_dashboard:
        for streams, requests in REQUESTS.items():
            with terminal(tool.command(server, SCRIPT, streams, requests, dashboard=True)) as screen:
                screen.read(_TIMEOUT_S)
            cells |= errors(server, tool.readings(dashboard=True), f"{streams} streams, dashboard")

    missed, starts = [], []
    for script, is_right in TEN_SCRIPTS.items():
        command, began = tool.command(server, script, 1, 1, dashboard=False), time.monotonic()
        watched(command, _TIMEOUT_S)
        starts += [request["received"] - began for request in server.truth().values()][:1]
        if not any(map(is_right, tool.readings(dashboard=False))):
            missed.append(script)
    score = str(len(TEN_SCRIPTS) - len(missed))
    if missed:
        score += f" (not {', '.join(missed)})"
    longer = watched(tool.command(server, SCRIPT, 64, LONG_REQUESTS, dashboard=False))
    server.truth()
    more_s = sum(longer.cpu_s.values()) - sum(footprint.cpu_s.values())
    libraries = (tool.program.parents[1] / "lib").rglob("*")
    return cells | {
        "ten scripts right": score,
        "start to first request, s": f"{sorted(starts)[len(starts) // 2]:.2f}",
        "memory at 64 streams, MB": f"{footprint.peak_mb:,.0f}",
        "CPU per chunk, µs": f"{more_s / (LONG_REQUESTS - REQUESTS[64]) / CHUNKS * 1e6:.0f}",
        "installed, MB": f"{sum(file.lstat().st_size for file in libraries) / 1e6:,.0f}",
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--peers", type=Path, metavar="FOLDER", help="the tools' virtual environments; see docs/benchmarks.md"
    )
    options = parser.parse_args()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    columns: dict[str, dict[str, str]] = {"bare socket": {}}
    with scratch_home() as home, pacer(options.pacer) as server:
        tools = [Streamrace(Path(STREAMRACE[0]), home)]
        if folder := options.peers and options.peers.absolute():
            kinds = {"streamrace": Streamrace, "aiperf": Aiperf, "guidellm": Guidellm}
            tools = [
                kind(folder / name / "bin" / name, home, folder / "gpt2") for name, kind in kinds.items()
            ]
        for streams, requests in REQUESTS.items():
            baseline, _ = bare_socket(server, SCRIPT, streams, requests)
            columns["bare socket"] |= errors(server, baseline, f"{streams} streams")
        for tool in tools:
            print(f"Measuring {tool.name}…", file=sys.stderr)
            columns[tool.name] = measure(tool, server)
    print(f"| error in ms, median / p99 | {' | '.join(columns)} |\n{'| --- ' * (len(columns) + 1)}|")
    for row in columns["streamrace"]:
        print(f"| {row} | {' | '.join(cells.get(row, '–') for cells in columns.values())} |")


if __name__ == "__main__":
    main()
