"""Measures resource use over 200 races in one dashboard, and with inputs ten times their usual size."""

import json
import os
import time
from pathlib import Path

import psutil
from rig import STREAMRACE, Pacer, arguments, pacer, scratch_home, terminal, watched

RACES = 200


def many_races(server: Pacer, runs: Path) -> None:
    print("| races | memory, MB | open files and sockets | threads |\n| --- | --- | --- | --- |")
    with terminal([*STREAMRACE, *server.lanes(4, "ttft20-gap1-n100"), "-p", "Go"]) as screen:
        for race in range(1, RACES + 1):
            deadline = time.monotonic() + 30
            while sum(b"outcome" in path.read_bytes()[-100:] for path in runs.glob("*.jsonl")) < race:
                assert time.monotonic() < deadline, f"race {race} did not end"
                screen.read(0.1)
            if race in (20, 100, RACES):
                processes = [program := psutil.Process(screen.process.pid), *program.children(recursive=True)]
                memory = sum(each.memory_info().rss for each in processes) / 1e6
                files, threads = (
                    sum(map(count, processes))
                    for count in (psutil.Process.num_fds, psutil.Process.num_threads)
                )
                print(f"| {race} | {memory:.1f} | {files} | {threads} |")
            screen.send("\x0e")  # ctrl+n


def large_inputs(server: Pacer, home: Path) -> None:
    def file(name: str, content: bytes) -> str:
        (home / name).write_bytes(content)
        return str(home / name)

    def cases(count: int) -> list[str]:
        expect = {"contains": "lap", "regex": "l.p"}
        lines = (json.dumps({"prompt": f"Question {number}?", "expect": expect}) for number in range(count))
        return ["--cases", file("cases.jsonl", "\n".join(lines).encode())]

    def prompt(megabytes: int) -> list[str]:
        return ["--prompt-file", file("prompt.txt", b"word " * 200_000 * megabytes)]

    two = server.lanes(2, "ttft1-gap0-n5")
    one, go = server.lanes(1, "ttft1-gap0-n5"), ["-p", "Go"]
    sized = {
        "a prompt of 1 MB": lambda k: [*one, *prompt(k)],
        "that in 2 lanes for 20 rounds": lambda k: [*two, *prompt(k), "--rounds", "20"],
        "1,000 checked cases in 2 lanes": lambda k: [*two, *cases(1000 * k)],
        "an image of 4 MB": lambda k: [
            *one,
            *go,
            "--file",
            file("a.png", b"\x89PNG\r\n\x1a\n" + os.urandom(4_000_000 * k)),
        ],
        "a line of 1 MB": lambda k: [*server.lanes(1, f"ttft1-n1-per{250_000 * k}"), *go],
        "a reply of 20,000 chunks": lambda k: [
            *server.lanes(1, f"ttft1-gap0-n{20_000 * k}"),
            *go,
            f"--max-tokens={20_000 * k}",
        ],
        "12 lanes": lambda k: [*server.lanes(12 * k, "ttft1-gap0-n200"), *go],
    }
    print("\n| input | time, s | at ten times | memory, MB | at ten times | run file, MB | at ten times |")
    print("| --- " * 7 + "|")
    saved = home / "large.jsonl"
    for name, words in sized.items():
        times, memories, sizes = [], [], []
        for scale in (1, 10):
            command = [*STREAMRACE, "run", *words(scale), "--json", "--save", str(saved)]
            began = time.perf_counter()
            footprint = watched(command, every_s=0.02)
            assert footprint.status == 0, name
            times.append(f"{time.perf_counter() - began:.1f}")
            memories.append(f"{footprint.peak_mb:.0f}")
            sizes.append(f"{saved.stat().st_size / 1e6:.1f}")
        print(f"| {' | '.join([name, *times, *memories, *sizes])} |")


def main() -> None:
    options = arguments(__doc__).parse_args()
    with scratch_home() as home:
        with pacer(options.pacer) as server:
            many_races(server, home / "streamrace" / "runs")
        # The server keeps a log of every chunk, which would slow it.
        with pacer(options.pacer) as server:
            large_inputs(server, home)


if __name__ == "__main__":
    main()
