"""The part of voice.py that holds whole calls: errors in their times, habits named, and many at once."""

import asyncio
import json
import statistics
import subprocess
import sys
from itertools import accumulate, cycle, islice
from pathlib import Path

import tomli_w
from rig import STREAMRACE

from streamrace import Result, open_run

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support" / "servers"))
from phone_server import APIS, hiss, phone_server, with_hiss
from voice_server import recording, tone

RECORDINGS = {"clean": tone(0.6), "noisy": with_hiss(tone(0.6, silence_s=0.4)) + hiss(1.0)}
RECORDINGS["halting"] = tone(0.6) + tone(0.4, silence_s=0.25)
HABITS = {"m": "yields", "talks": "talks on", "silent": "silent", "hasty": "answers in a pause"}


async def held(home: Path, command: list[str], lanes: list[dict], turns: list[dict]) -> Path:
    for name, pcm in RECORDINGS.items():
        (home / f"{name}.wav").write_bytes(recording(pcm).data)
    race = {"lanes": lanes, "cases": [{"turns": turns}], "paced": True, "timeout": 5, "retries": 0}
    (home / "race.toml").write_text(tomli_w.dumps(race))
    (saved := home / "calls.jsonl").unlink(missing_ok=True)
    flags = ["--race", str(home / "race.toml"), "--save", str(saved)]
    await asyncio.to_thread(subprocess.run, [*STREAMRACE, *command, *flags], stdout=subprocess.DEVNULL)
    return saved


def spread(errors: list[float]) -> str:
    p99 = statistics.quantiles(errors, n=100, method="inclusive")[98]
    return f"{statistics.median(errors):.2f} / {p99:.2f} of {len(errors)}"


async def time_errors(home: Path, line: str, calls: int) -> None:
    kinds = [*((api, f"{line}-a") for api in APIS), ("realtime", f"{line}-live")]
    turns = [{"audio": f"{line}.wav"}, *[{"audio": f"{line}.wav", "barge_in_ms": 250}] * 4]
    async with phone_server(reply_s=1.5) as server:
        lanes = [server.lane(*each) for each in kinds]
        results = open_run(await held(home, ["run", "--rounds", str(calls)], lanes, turns)).results
    sounds, yields = [], []
    for lane, kind in enumerate(kinds):
        logged = [speech for call in server.calls_of(*kind) for speech in call.speeches]
        for speech, result in zip(logged, results[lane :: len(kinds)], strict=True):
            sounds.append(abs(result.first_audible_ms - (speech.answered_at - speech.ended_at) * 1000))
            if result.turn > 1:
                yields.append(abs(result.yield_ms - (speech.hushed_at - speech.began_at) * 1000))
    print(f"{line:8}first sound {spread(sounds)}    yield {spread(yields)}", flush=True)


def habit_of(asked: Result, cut: Result) -> str:
    if "before the user had finished" in (asked.error or "") or asked.facts.get("false_starts"):
        return "answers in a pause"
    if asked.first_audible_ms is None:
        return "silent"
    return {True: "yields", False: "talks on", None: "unknown"}[cut.yielded]


async def habits(home: Path) -> None:
    turns, right = [{"audio": "halting.wav"}, {"audio": "clean.wav", "barge_in_ms": 300}], 0
    for batch in range(5):
        kinds = list(islice(zip(cycle(APIS), cycle(HABITS)), batch * 20, batch * 20 + 20))
        async with phone_server(reply_s=3) as server:
            lanes = [server.lane(api, f"{model}-{n}") for n, (api, model) in enumerate(kinds)]
            results = open_run(await held(home, ["run"], lanes, turns)).results
        for kind, asked, cut in zip(kinds, results, results[len(kinds) :], strict=False):
            right += (named := habit_of(asked, cut)) == HABITS[kind[1]]
            if named != HABITS[kind[1]]:
                print(f"  {kind} was named {named}: {asked.error or cut.error}")
    print(f"Scripted habits named rightly: {right} of 100", flush=True)


async def many_calls(home: Path, calls: int = 50) -> None:
    async with phone_server(reply_s=1) as server:
        command = ["load", "--concurrency", str(calls), "--requests", str(calls * 10)]
        saved = await held(home, command, [server.lane("realtime", "live")], [{"audio": "clean.wav"}] * 5)
    late_ms: list[float] = []
    for call in server.calls:
        starts = [n for n, (at, _) in enumerate(call.arrivals) if not n or at - call.arrivals[n - 1][0] > 0.5]
        for turn in (call.arrivals[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)):
            # The piece that came soonest for its place in the turn shows when the turn began.
            offsets = [at - due for (at, _), due in zip(turn, accumulate(s for _, s in turn), strict=True)]
            late_ms += [(each - min(offsets)) * 1000 for each in offsets]
    (step,) = json.loads(open_run(saved).to_json())["steps"]
    print(
        f"{calls} calls at once, {step['ok']} turns: the caller's audio was late by {spread(late_ms)} pieces,"
    )
    print(f"and at worst {max(late_ms):.1f} ms. Target: never over 20.")


async def calls(home: Path, rounds: int) -> None:
    print("\nError in ms over whole calls in four lanes, median / p99. Target: 5 when clean, 20 when noisy.")
    for line in ("clean", "noisy"):
        await time_errors(home, line, max(rounds // 2, 1))
    await habits(home)
    await many_calls(home)
