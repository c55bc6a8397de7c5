"""Compares a local lane on one GPU with `generate`, stock and compiled, and with the card's limit.

The models have real shapes and random weights, so nothing is downloaded. Each is saved to a temporary folder
in turn, which takes up to 16 GB.
"""

import gc
import time
from pathlib import Path
from statistics import median
from typing import Any

import click
import torch
import transformers
from local_launcher import Launcher
from local_stock import time_generate
from rig import scratch_home
from tokenizers import Tokenizer, models, pre_tokenizers

from streamrace.common.text import first_line
from streamrace.local import gpus
from streamrace.local.decoders.huggingface import DTYPES
from streamrace.local.devices import available_devices, describe

FIELDS = (
    *("model_type", "vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers"),
    *("num_attention_heads", "num_key_value_heads", "head_dim", "tie_word_embeddings"),
)
SHAPES = {
    "Llama-3.2-1B": ("llama", 128256, 2048, 8192, 16, 32, 8, 64, True),
    "Llama-3.1-8B": ("llama", 128256, 4096, 14336, 32, 32, 8, 128, False),
    "Gemma-3-4B": ("gemma3_text", 262208, 2560, 10240, 34, 8, 4, 256, True),
    "Phi-4-mini": ("phi3", 200064, 3072, 8192, 32, 24, 8, 128, True),
    "Qwen3.5-4B": ("qwen3_5_text", 248320, 2560, 9216, 32, 16, 4, 256, True),
    # Only to try this script.
    "tiny": ("llama", 512, 64, 128, 2, 4, 2, 16, False),
}
EXTRAS = {"gemma3_text": {"sliding_window": 1024}}
NO_SPECIAL_TOKENS = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"))
# The share of the card's read bandwidth to reach. Every other shape is to be three times as fast as stock.
BANDWIDTH_TARGETS = {"Llama-3.2-1B": 0.6, "Llama-3.1-8B": 0.75}
LAUNCH_TARGETS_S = {"Llama-3.2-1B": 10}
SHORT_PROMPT_TOKENS = 40
SAMPLING = ("--temperature", "0.7", "--set", "top_p=0.9")


def random_network(name: str, device: str) -> Any:
    fields: dict[str, Any] = dict(zip(FIELDS, SHAPES[name], strict=True))
    fields |= EXTRAS.get(fields["model_type"], {}) | NO_SPECIAL_TOKENS
    config = transformers.AutoConfig.for_model(**fields, max_position_embeddings=1 << 17)
    torch.manual_seed(0)
    with torch.device(device):
        return transformers.AutoModelForCausalLM.from_config(
            config, dtype=DTYPES[gpus.float_precision(device)]
        ).eval()


def save_with_tokenizer(network: Any, folder: Path) -> None:
    """Each token is its own number as a word, so that every one is text and a prompt's length is exact."""
    vocabulary = {str(token): token for token in range(network.config.vocab_size)}
    words = Tokenizer(models.WordLevel(vocabulary, unk_token="0"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    template = "{{ messages[-1].content }}"
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, chat_template=template).save_pretrained(
        folder
    )
    network.save_pretrained(folder)


def prompt_of(length: int) -> list[int]:
    return [position % 500 for position in range(length)]


def read_bytes_per_s(device: str) -> float:
    """Read bandwidth, from summing an array far larger than any cache."""
    values, timings, repeats = torch.ones(1 << 28, device=device), [], 1 if device == "cpu" else 20
    for _ in range(5):
        began = time.perf_counter()
        float(sum(values.sum() for _ in range(repeats)))
        timings.append((time.perf_counter() - began) / repeats)
    return values.nbytes / min(timings)


def bytes_per_token(network: Any) -> int:
    return sum(part.weight.nbytes for part in network.modules() if isinstance(part, torch.nn.Linear))


def generate_speed(network: Any, length: int, tokens: int, rounds: int, **options: Any) -> float:
    # Compiling takes the first reply, and recording its CUDA graphs the second.
    timings = [time_generate(network, prompt_of(length), tokens, **options) for _ in range(rounds + 2)]
    return median(timing.tokens_per_s or 0 for timing in timings[2:])


def baselines(network: Any, length: int, tokens: int, rounds: int) -> dict[str, float]:
    speeds = {"stock": generate_speed(network, length, tokens, rounds)}
    try:
        # On a GPU, `generate` compiles the step by itself when its cache is static.
        speeds["compiled"] = generate_speed(network, length, tokens, rounds, cache_implementation="static")
    except Exception as error:
        print(f"  compiled `generate` failed: {first_line(error)}")
    torch.compiler.reset()
    return speeds


def lane_speed(launcher: Launcher, title: str, length: int, tokens: int, rounds: int, *options: str) -> float:
    prompt = " ".join(map(str, prompt_of(length)))
    race = ("--rounds", str(rounds), "--warmup", "1", "--set", "ignore_eos=true", *options)
    results = launcher.results(prompt, tokens, *race)
    speed, first_ms = (median(each[field] for each in results) for field in ("tokens_per_s", "ttft_ms"))
    facts = results[-1]["facts"]
    how = f"{facts['decoder']}, sampled on the {facts.get('sampled_on', 'host')}"
    print(f"  {title:<38}{speed:>9.1f} tokens/s, first token {first_ms:.1f} ms ({how})", flush=True)
    for note in results[-1]["notes"]:
        print(f"    {note}")
    return speed


def judge(title: str, ratio: float, target: float | None) -> None:
    verdict = "" if target is None else f"   target {target:.2f}: {'met' if ratio >= target else 'MISSED'}"
    print(f"  {title:<38}{ratio:>9.2f}{verdict}")


def compare(name: str, device: str, bandwidth: float, long: int, tokens: int, rounds: int) -> None:
    network, short = random_network(name, device), SHORT_PROMPT_TOKENS
    limit = bandwidth / bytes_per_token(network)
    print(f"{name} in {network.dtype}: the limit is {limit:,.0f} tokens/s", flush=True)
    theirs = {length: baselines(network, length, tokens, rounds) for length in (short, long)}
    for length, speeds in theirs.items():
        for label, speed in speeds.items():
            print(f"  {f'{label} after {length:,} tokens':<38}{speed:>9.1f} tokens/s", flush=True)

    with scratch_home() as home:
        save_with_tokenizer(network, home / name)
        # The lane gets the card to itself.
        del network
        gc.collect()
        torch.cuda.empty_cache()
        launcher = Launcher(str(home / name), device, home / "run.jsonl")
        ours = {
            each: lane_speed(launcher, f"ours after {each:,} tokens", each, tokens, rounds) for each in theirs
        }
        sampled = lane_speed(launcher, "ours at temperature 0.7, top_p 0.9", short, tokens, rounds, *SAMPLING)
        launch_s = median(launcher.seconds_to_first_token("1 2 3", tokens) for _ in range(rounds))

    tuned = name in BANDWIDTH_TARGETS
    judge("share of the limit", ours[short] / limit, BANDWIDTH_TARGETS.get(name))
    judge("long prompt's share of the speed", ours[long] / ours[short], 0.85 if tuned else None)
    judge("sampling's share of the speed", sampled / ours[short], 0.9 if tuned else None)
    for length, speeds in theirs.items():
        for label, speed in speeds.items():
            target = 1 if label == "compiled" else None if tuned else 3
            judge(f"times {label} after {length:,} tokens", ours[length] / speed, target)
    target_s = LAUNCH_TARGETS_S.get(name)
    verdict = f"   target {target_s}: {'met' if launch_s <= target_s else 'MISSED'}" if target_s else ""
    print(f"  {'later launch to first token, s':<38}{launch_s:>9.2f}{verdict}")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--shape", "shapes", type=click.Choice(list(SHAPES)), multiple=True, default=list(SHAPES)[:-1])
@click.option("--device", type=click.Choice(available_devices()), help="By default, the first GPU.")
@click.option("--long-prompt", type=click.IntRange(SHORT_PROMPT_TOKENS + 1, 20_000), default=4000)
@click.option("--tokens", type=click.IntRange(16), default=128, help="Tokens to decode.")
@click.option("--rounds", type=click.IntRange(1), default=3)
def main(shapes: tuple[str, ...], device: str | None, long_prompt: int, tokens: int, rounds: int) -> None:
    if not device and (device := available_devices()[0]) == "cpu":
        print("Skipped: torch finds no GPU.")
        return
    # Stock gets the same attention settings, without which it is several times slower on an H100.
    if device != "cpu":
        gpus.use(device)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    bandwidth = read_bytes_per_s(device)
    versions = f"torch {torch.__version__}, transformers {transformers.__version__}"
    print(f"{describe(device)} reads {bandwidth / 1e9:,.0f} GB/s; {versions}")
    for name in shapes:
        compare(name, device, bandwidth, long_prompt, tokens, rounds)


if __name__ == "__main__":
    main()
