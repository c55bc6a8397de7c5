"""Compares a local lane with stock `generate` and Ollama q8_0, on one CPU and model."""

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
from local_launcher import Launcher
from local_ollama import serve_q8
from local_stock import Timing, time_generate
from rig import scratch_home

from streamrace.local.decoders.int8.layout import GROUP_BYTES, WEIGHT_BYTES
from streamrace.local.devices import describe, usable_cores
from streamrace.local.hub import find_model
from streamrace.local.worker.messages import ModelChoice

MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct")
RUNNERS = ("streamrace", "stock", "ollama")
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
    room = max(tokens - len(prompt_tokens(tokenizer, f" {SHORT_PROMPT}")), 1)
    filler = tokenizer.decode((tokenizer.encode(FILLER, add_special_tokens=False) * room)[:room])
    return f"{filler} {SHORT_PROMPT}"


async def time_int8(launcher: Launcher, prompt: str, tokens: int) -> Timing:
    [result] = launcher.results(prompt, tokens)
    if result["label"] != "cpu int8":
        raise click.ClickException(f"The lane did not run at int8: {result['notes']}")
    return Timing(result["ttft_ms"], result["tokens_per_s"])


async def time_launch(launcher: Launcher, prompt: str, tokens: int) -> Timing:
    return Timing(launcher.seconds_to_first_token(prompt, tokens) * 1000, None)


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
        ids = prompt_tokens(tokenizer, prompt)
        first, rest = time_generate(prefilling, ids, 1), time_generate(decoding, ids, tokens)
        return Timing(first.first_token_ms, rest.tokens_per_s)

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


async def medians(runners: dict[str, Runner], prompt: str, tokens: int, rounds: int) -> dict[str, Timing]:
    """Each runner's medians. They take turns, so that drift in the machine's speed affects them alike."""
    results = [{name: await run(prompt, tokens) for name, run in runners.items()} for _ in range(rounds)]
    return {
        name: Timing(
            median(result[name].first_token_ms for result in results),
            median(result[name].tokens_per_s or 0 for result in results),
        )
        for name in runners
    }


def show(title: str, figures: dict[str, Any], digits: int = 0) -> None:
    cells = (f"{name:>11} {value:>7,.{digits}f}" for name, value in figures.items())
    print(f"  {title:<34}{''.join(cells)}", flush=True)


async def compare(
    model: str, names: tuple[str, ...], ollama: str | None, tokens: int, prefill: int, rounds: int
) -> None:
    print(model)
    files = find_model(ModelChoice(model), lambda *_: None)
    files.fetch_weights(lambda *_: None)
    tokenizer = transformers.AutoTokenizer.from_pretrained(files.folder)
    runners: dict[str, Runner] = {}
    cold: dict[str, Runner] = {}
    async with AsyncExitStack() as stack:
        home = stack.enter_context(scratch_home())
        if "streamrace" in names:
            launcher = Launcher(model, "cpu", home / "run.jsonl")
            runners["streamrace"] = partial(time_int8, launcher)
            cold["streamrace"] = partial(time_launch, launcher)
        if "stock" in names:
            runners["stock"] = stock_runner(files.folder, tokenizer)
        if "ollama" in names and ollama:
            rival = await stack.enter_async_context(
                serve_q8(ollama, files.folder, usable_cores(), partial(templated, tokenizer))
            )
            runners["ollama"], cold["ollama"] = rival.time, rival.time_from_cold
        # The first launch fills the caches.
        await medians(runners, SHORT_PROMPT, 2, 1)

        starts = await medians(cold, SHORT_PROMPT, 8, rounds)
        show("launch to first token, ms", {name: each.first_token_ms for name, each in starts.items()})
        speeds = []
        for prompt in [SHORT_PROMPT, long_prompt(tokenizer, prefill)][: 2 if prefill else 1]:
            timings, length = (
                await medians(runners, prompt, tokens, rounds),
                len(prompt_tokens(tokenizer, prompt)),
            )
            speeds.append({name: each.tokens_per_s or 0 for name, each in timings.items()})
            show(
                f"first token after {length:,}, ms",
                {name: each.first_token_ms for name, each in timings.items()},
            )
            show(f"tokens/s after {length:,}", speeds[-1], 1)
        if prefill:
            show(
                "long prompt's share of the speed",
                {name: speeds[1][name] / speeds[0][name] for name in runners},
                2,
            )

    bandwidth, per_token = memory_bytes_per_s(), int8_bytes_per_token(files.folder)
    limit = bandwidth / per_token
    print(f"  memory limit: {bandwidth / 1e9:.1f} GB/s / {per_token / 1e6:.0f} MB = {limit:.0f} tokens/s")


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
