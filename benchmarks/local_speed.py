"""Compares a local lane with stock `generate` and Ollama q8_0, on the same CPU, model and prompts."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat
from typing import Any

import click
import torch
import transformers
from local_ollama import serve_q8
from local_stock import Timing, time_generate

from streamrace.local.decoders.int8.layout import GROUP_BYTES, WEIGHT_BYTES
from streamrace.local.devices import describe, usable_cores
from streamrace.local.hub import find_model
from streamrace.local.pool import LocalPool
from streamrace.local.worker.messages import ModelChoice
from streamrace.providers.events import LaneEvent, Note, Sent, Text
from streamrace.providers.lane import Conditions, Lane
from streamrace.providers.request import Request, Settings
from streamrace.providers.spec import LaneEntry, LaneOptions, LaneSpec

MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct")
RUNNERS = ("ours", "stock", "ollama")
SHORT_PROMPT = "Write a long story about a lighthouse keeper."
FILLER = " The tide came in and the boats rose with it."

Runner = Callable[[str, int], Awaitable[Timing]]
"""Takes a prompt and a number of tokens, and times the reply."""


def templated(tokenizer: Any, prompt: str) -> str:
    messages = [{"role": "user", "content": prompt}]
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)


def prompt_tokens(tokenizer: Any, prompt: str) -> list[int]:
    return tokenizer.encode(templated(tokenizer, prompt), add_special_tokens=False)


def long_prompt(tokenizer: Any, tokens: int) -> str:
    room = max(tokens - len(prompt_tokens(tokenizer, "")), 1)
    return tokenizer.decode((tokenizer.encode(FILLER, add_special_tokens=False) * room)[:room])


async def time_lane(lane: Lane, prompt: str, tokens: int) -> Timing:
    log: list[tuple[float, LaneEvent]] = []
    launch = await lane.prepare(
        Request(prompt, Settings(max_tokens=tokens)), lambda *entry: log.append(entry)
    )
    await launch()
    if notes := [event.text for _, event in log if isinstance(event, Note)]:
        raise click.ClickException(" ".join(notes))
    [sent] = [at for at, event in log if isinstance(event, Sent)]
    texts = [(at, event.tokens or 0) for at, event in log if isinstance(event, Text)]
    return Timing.of(sent, [at for at, _ in texts], 1 + sum(count for _, count in texts[1:]))


def stock_runner(folder: Path, tokenizer: Any) -> Runner:
    """Runs stock `generate` at its fastest dtype, chosen separately for decoding and for prefill."""
    load = transformers.AutoModelForCausalLM.from_pretrained
    networks = [load(folder, dtype=dtype) for dtype in (torch.float32, torch.bfloat16)]
    probe = prompt_tokens(tokenizer, SHORT_PROMPT)
    for network in networks:
        time_generate(network, probe, 2)
    trials = {network: time_generate(network, probe, 8) for network in networks}
    decoding = max(networks, key=lambda network: trials[network].tokens_per_s or 0)
    prefilling = min(networks, key=lambda network: trials[network].first_token_ms)
    print(f"  stock decodes in {decoding.dtype} and prefills in {prefilling.dtype}")

    async def run(prompt: str, tokens: int) -> Timing:
        return time_generate(decoding if tokens > 1 else prefilling, prompt_tokens(tokenizer, prompt), tokens)

    return run


def memory_bytes_per_s() -> float:
    """Memory bandwidth, measured by reading an array far larger than any cache on every core."""
    values = torch.ones(1 << 28)
    return values.nbytes / min(repeat(values.sum, number=1, repeat=5))


def int8_bytes_per_token(folder: Path) -> float:
    with torch.device("meta"):
        network = transformers.AutoModelForCausalLM.from_config(
            transformers.AutoConfig.from_pretrained(folder)
        )
    weights = sum(part.weight.numel() for part in network.modules() if isinstance(part, torch.nn.Linear))
    return weights * GROUP_BYTES / WEIGHT_BYTES


async def medians(
    runners: dict[str, Runner], prompt: str, tokens: int, rounds: int, figure: Callable[[Timing], float]
) -> dict[str, float]:
    """Each runner's median. They take turns, so that drift in the machine's speed affects them alike."""
    results = [
        {name: figure(await run(prompt, tokens)) for name, run in runners.items()} for _ in range(rounds)
    ]
    return {name: median(result[name] for result in results) for name in runners}


def show(title: str, figures: dict[str, float]) -> None:
    print(
        f"  {title:<34}" + "".join(f"{name:>8} {value:>8,.1f}" for name, value in figures.items()), flush=True
    )


async def compare(
    model: str, names: tuple[str, ...], ollama: str | None, tokens: int, prefill: int, rounds: int
) -> None:
    print(model)
    files = find_model(ModelChoice(model), lambda *_: None)
    files.fetch_weights(lambda *_: None)
    tokenizer = transformers.AutoTokenizer.from_pretrained(files.folder)
    runners: dict[str, Runner] = {}
    async with AsyncExitStack() as stack:
        if "ours" in names:
            pool = LocalPool()
            stack.push_async_callback(pool.close)
            entry = LaneEntry(f"local:{model}", LaneOptions(device="cpu"))
            spec = LaneSpec(entry=entry, name=model, provider="local", model=model)
            [lane] = await pool.lanes([spec], Conditions(solo=True, timeout=600))
            runners["ours"] = partial(time_lane, lane)
        if "stock" in names:
            runners["stock"] = stock_runner(files.folder, tokenizer)
        if "ollama" in names and ollama:
            rival = await stack.enter_async_context(serve_q8(ollama, files.folder, usable_cores()))
            runners["ollama"] = lambda prompt, count: rival.time(templated(tokenizer, prompt), count)
        for run in runners.values():
            await run(SHORT_PROMPT, 2)

        speeds = await medians(runners, SHORT_PROMPT, tokens, rounds, lambda timing: timing.tokens_per_s or 0)
        show("decoding, tokens/s", speeds)
        trials = [(SHORT_PROMPT, rounds)]
        if prefill:
            trials.append((long_prompt(tokenizer, prefill), 1))
        for prompt, times in trials:
            waits = await medians(runners, prompt, 1, times, lambda timing: timing.first_token_ms)
            show(f"first token after {len(prompt_tokens(tokenizer, prompt)):,}, ms", waits)

    bandwidth, per_token = memory_bytes_per_s(), int8_bytes_per_token(files.folder)
    limit = bandwidth / per_token
    print(f"  memory limit: {bandwidth / 1e9:.1f} GB/s / {per_token / 1e6:.0f} MB = {limit:.0f} tokens/s")
    if ours := speeds.pop("ours", None):
        others = speeds | {"the limit": limit}
        print(
            "  ours decodes at", ", ".join(f"{ours / speed:.2f} x {name}" for name, speed in others.items())
        )


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--model", "models", multiple=True, default=MODELS)
@click.option("--only", type=click.Choice(RUNNERS), multiple=True, default=RUNNERS)
@click.option("--ollama", default="ollama", help="The Ollama program.")
@click.option("--tokens", type=click.IntRange(2), default=64, help="Tokens to decode.")
@click.option(
    "--prefill", type=click.IntRange(0, 4000), default=2000, help="Tokens in the long prompt; 0 skips it."
)
@click.option("--rounds", type=click.IntRange(1), default=3)
def main(
    models: tuple[str, ...], only: tuple[str, ...], ollama: str, tokens: int, prefill: int, rounds: int
) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(usable_cores())
    print(f"{describe('cpu')}, torch {torch.__version__}, transformers {transformers.__version__}")
    program = shutil.which(ollama)
    if "ollama" in only and not program:
        print("Ollama is left out: put it on PATH, or name it with --ollama.")
    for model in models:
        asyncio.run(compare(model, only, program, tokens, prefill, rounds))


if __name__ == "__main__":
    main()
