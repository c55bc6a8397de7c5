"""Measures the dashboard on a 160×48 pseudo-terminal.

One race has eight panes at 500 tokens per second each. Another has four 23 kB answers, of code or tables.
"""

import json
import statistics
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
from rig import STREAMRACE, Pacer, Terminal, arguments, arrivals, pacer, saved_results, scratch_home, terminal

from streamrace.race.metrics.statistics import percentile

LANES, TOKENS_PER_S = 8, 500
_CODE = "".join(
    f"    total_{n} = add(items[{n}], scale={n} * 2.5)  # Keeps the sum exact.\n" for n in range(318)
)
_ROWS = "".join(
    f"| Model {n} | {n * 7} billion | follows long instructions | {n}.5 s |\n" for n in range(347)
)
LONG_ANSWERS = {
    "code": f"```python\ndef totals(items):\n{_CODE}```",
    "table": f"| Name | Size | Strength | Time |\n| --- | --- | --- | --- |\n{_ROWS}",
}
Figures = Iterator[tuple[str, float]]


class LongAnswers(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        text = LONG_ANSWERS[json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"][1:]]
        choices = [{"delta": {"content": text[at : at + 200]}} for at in range(0, len(text), 200)]
        events = [
            json.dumps({"choices": [each]}) for each in [*choices, {"delta": {}, "finish_reason": "stop"}]
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def long_answer_lanes() -> Iterator[list[str]]:
    with ThreadingHTTPServer(("127.0.0.1", 0), LongAnswers) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield [
            f"openai:{n}{kind}@http://127.0.0.1:{server.server_port}/v1"
            for n in "12"
            for kind in LONG_ANSWERS
        ]
        server.shutdown()


def wait_ms(screen: Terminal, act: Callable[[], None], until: str) -> float:
    screen.read(0.2)
    start = time.perf_counter()
    act()
    assert screen.read(60, until=until), f"{until!r} never appeared"
    return (time.perf_counter() - start) * 1000


def zooms_ms(screen: Terminal, count: int) -> list[float]:
    """Zooming in and out gives every pane in view a new width, so it is the slowest key."""
    screen.send("\t")
    return [wait_ms(screen, lambda: screen.send("z"), until) for until in ("back", "standings") * count]


def fast_race(server: Pacer, saved: Path, window_s: float) -> Figures:
    lanes = server.lanes(LANES, f"ttft200-gap{1000 // TOKENS_PER_S}-n{round((window_s + 7) * TOKENS_PER_S)}")
    with terminal([*STREAMRACE, *lanes, "-p", "Go", "--save", str(saved)]) as screen:
        assert screen.read(30, until="answering")
        screen.read(1.5)
        processes = [psutil.Process(screen.process.pid), *psutil.Process(screen.process.pid).children()]

        def cores(seconds: float) -> list[float]:
            before = [sum(process.cpu_times()[:2]) for process in processes]
            screen.read(seconds)
            return [
                (sum(p.cpu_times()[:2]) - then) / seconds for p, then in zip(processes, before, strict=True)
            ]

        frames = screen.frames
        yield from zip(("screen, cores", "engine, cores"), cores(window_s), strict=True)
        yield "frames per second", (screen.frames - frames) / window_s
        yield "key to screen in a race, ms", statistics.median(zooms_ms(screen, 5))
        assert screen.read(60, until="again")
        screen.read(1)
        yield "idle, % of a core", sum(cores(window_s)) * 100
        yield "memory, MB", sum(process.memory_info().rss for process in processes) / 1e6
        screen.send("\x11")  # ctrl+q
        screen.read(10)
    yield "chunk gap error p99, ms", percentile(server.errors(arrivals(saved_results(saved))).gap_ms, 99)


def long_answers(lanes: list[str]) -> Figures:
    with terminal([*STREAMRACE, *lanes, "-p", "Go", "--no-save"]) as screen:
        assert screen.read(60, until="again")
        screen.read(1)
        waits = zooms_ms(screen, 4)
        yield "key to screen, long answers, ms", statistics.median(waits)
        yield "worst key, long answers, ms", max(waits)
        resizes = [wait_ms(screen, lambda n=n: screen.resize(n, 48), "standings") for n in (150, 172, 140)]
        yield "resize, long answers, ms", statistics.median(resizes)


def start_up() -> Figures:
    start = time.perf_counter()
    subprocess.run([*STREAMRACE, "--help"], stdout=subprocess.DEVNULL, check=True)
    yield "--help, s", time.perf_counter() - start
    start = time.perf_counter()
    with terminal([*STREAMRACE, "fake:fast", "fake:slow", "-p", "Go"]) as screen:
        assert screen.read(30, until="standings")
        yield "first frame, s", time.perf_counter() - start


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="each figure is the median of this many")
    parser.add_argument(
        "--window", type=float, default=6, help="seconds over which CPU and frames are counted"
    )
    options = parser.parse_args()
    found: defaultdict[str, list[float]] = defaultdict(list)
    with scratch_home() as home, pacer(options.pacer) as server, long_answer_lanes() as lanes:
        list(start_up())  # The first start compiles the imports.
        for repeat in range(options.repeats):
            race = fast_race(server, home / f"{repeat}.jsonl", options.window)
            for name, value in [*race, *long_answers(lanes), *start_up()]:
                found[name].append(value)
    for name, values in found.items():
        print(f"{name:32}{statistics.median(values):10.2f}")


if __name__ == "__main__":
    main()
