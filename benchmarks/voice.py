"""Measures the error in audio times, and how much sooner a pipeline speaks than its models run in turn."""

import argparse
import asyncio
import gc
import random
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from rig import STREAMRACE, scratch_home, terminal
from voice_calls import calls

from streamrace import open_run
from streamrace.local.pool import LocalPool, speech_choice
from streamrace.local.voice.client import SpeechWorker
from streamrace.local.voice.sample_question import spoken_question
from streamrace.local.worker.messages import WHISPER_SAMPLE_RATE, CpuShare
from streamrace.providers.audio.user_speech import decoded
from streamrace.providers.lane import Conditions, Lane, now
from streamrace.providers.request import Request, Settings, asking
from streamrace.providers.resolve.lanes import resolve_lanes
from streamrace.race.config.defaults import LOCAL_LINE_UP, VOICE_LINE_UP, VOICE_SYSTEM_PROMPT
from streamrace.race.engine.lane_pool import LanePool
from streamrace.race.metrics.definitions import first_audible_ms
from streamrace.race.metrics.trace import Trace

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support" / "servers"))
from voice_server import Call, recording, tone, voice_server

APIS = ("realtime", "live")
SOUND = tone(0.5)
SETTINGS = Settings(system=VOICE_SYSTEM_PROMPT, temperature=0)


async def audio_errors(home: Path, arguments: list[str], rounds: int, dashboard: bool) -> list[list[float]]:
    """The errors in each reply's first-audio and first-audible times, against the server's log."""
    chance, silences = random.Random(1), {}

    async def script(call: Call) -> None:
        silent_ms = silences[call] = chance.randrange(400)
        await asyncio.sleep(chance.uniform(0.1, 0.4))
        await call.audio(bytes(silent_ms * 48) + SOUND)
        for _ in range(5):
            await asyncio.sleep(0.05)
            await call.word(" word")
            await call.audio(SOUND)
        await call.finish()

    def race(flags: list[str]) -> None:
        if dashboard:
            with terminal([*STREAMRACE, *flags, "--exit"]) as screen:
                screen.read(600)
        else:
            subprocess.run([*STREAMRACE, "run", *flags, "--json"], stdout=subprocess.DEVNULL, check=True)

    saved = home / "run.jsonl"
    async with voice_server(script) as server:
        flags = [*map(server.lane, APIS), *arguments, "--rounds", str(rounds), "--save", str(saved)]
        await asyncio.to_thread(race, flags)
    results, errors = open_run(saved).results, [[], []]
    saved.unlink()
    for lane, api in enumerate(APIS):
        calls = [call for call in server.calls if call.live == (api == "live")]
        for call, result in zip(calls, results[lane :: len(APIS)], strict=True):
            (turn,) = call.turns
            true_ms = (turn.audio_at[0] - turn.ended_at) * 1000
            errors[0].append(abs(result.first_audio_ms - true_ms))
            errors[1].append(abs(result.first_audible_ms - true_ms - silences[call]))
    return errors


async def accuracy(home: Path, rounds: int) -> None:
    question = home / "question.wav"
    question.write_bytes(recording(tone(0.6) + bytes(12_000)).data)
    turns = {
        "typed": ["-p", "Go"],
        "committed": ["--file", str(question)],
        "paced": ["--file", str(question), "--paced"],
    }
    print(f"Error in ms against the server's log, median / worst, over {rounds} rounds of Realtime and Live")
    print(f"{'':30}{'first audio':>16}{'first audible':>16}")
    for dashboard in (False, True):
        for name, arguments in turns.items():
            # The server is in this process, and garbage collection would delay its timestamps.
            gc.disable()
            errors = await audio_errors(home, arguments, rounds, dashboard)
            gc.enable()
            cells = "".join(f"{f'{statistics.median(each):.2f} / {max(each):.2f}':>16}" for each in errors)
            title = f"{name}, with the dashboard" if dashboard else name
            print(f"{title:30}{cells}", flush=True)
    print("Target: at most 5.")


async def answered(lane: Lane, request: Request) -> Trace:
    trace = Trace()
    await lane.load(trace.apply)
    await (await lane.prepare(request, trace.apply))()
    return trace


async def in_turn(speech: SpeechWorker, text: Lane) -> tuple[list[float], str]:
    """Runs the three models in turn, each on the whole CPU. Returns their times in ms, and the reply."""
    pcm, marks = decoded(spoken_question(), WHISPER_SAMPLE_RATE).pcm, Trace()
    await speech.prepare(marks.apply)
    await text.load(marks.apply)
    began = now()
    heard = await speech.transcribe(pcm, marks.apply)
    heard_at = now()
    reply = (await answered(text, Request(asking(heard), SETTINGS))).text
    written_at = now()
    await speech.synthesize(reply, marks.apply)
    return [(heard_at - began) * 1000, (written_at - heard_at) * 1000, (now() - written_at) * 1000], reply


def report(name: str, streamed: Sequence[Trace], serial: Sequence[tuple[list[float], str]]) -> None:
    def row(title: str, totals: list[float], stages: list[list[float]]) -> float:
        medians = map(statistics.median, zip(*stages, strict=True))
        shares = ", ".join(f"{stage} {ms:.0f}" for stage, ms in zip(streamed[0].stages, medians, strict=True))
        print(f"  {title:12}{statistics.median(totals):6.0f}  ({shares})")
        return statistics.median(totals)

    same = {trace.text for trace in streamed} == {reply for _, reply in serial}
    print(f"{name}: {len(streamed[0].text.split())} words, {'' if same else 'NOT '}the same both ways")
    ours = row("first sound", [*map(first_audible_ms, streamed)], [[*t.stages.values()] for t in streamed])
    theirs = row("in turn", [sum(steps) for steps, _ in serial], [steps for steps, _ in serial])
    print(f"  ratio       {ours / theirs:6.2f}")
    print(f"  stalls      {sum(len(trace.speech.stalls) for trace in streamed):6} in all", flush=True)


async def pipeline(rounds: int) -> None:
    print(f"\nThe shipped question, medians of {rounds} rounds in ms, each pipeline alone on this machine")
    alone, asked = Conditions(solo=True), Request(settings=SETTINGS, attachments=(spoken_question(),))
    for voiced, plain in zip(VOICE_LINE_UP, LOCAL_LINE_UP, strict=True):
        lane_pool, pool = LanePool(), LocalPool()
        (spec,) = resolve_lanes([voiced])
        (lane,) = await lane_pool.lanes_for([spec], alone)
        (text,) = await pool.lanes(resolve_lanes([plain]), alone)
        speech = SpeechWorker(speech_choice(spec))
        speech.cpu_share = lambda: CpuShare(solo=True)
        try:
            pairs = [(await answered(lane, asked), await in_turn(speech, text)) for _ in range(rounds + 1)]
        finally:
            await asyncio.gather(lane_pool.close(), pool.close(), speech.close())
        report(spec.name, *zip(*pairs[1:], strict=True))  # The first round is a warm-up.
    print("Target: a ratio of at most 0.4.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("accuracy", "calls", "pipeline"))
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    with scratch_home() as home:
        if options.only in (None, "accuracy"):
            asyncio.run(accuracy(home, options.rounds))
        if options.only in (None, "calls"):
            gc.disable()
            asyncio.run(calls(home, options.rounds))
            gc.enable()
        if options.only in (None, "pipeline"):
            asyncio.run(pipeline(options.rounds))


if __name__ == "__main__":
    main()
