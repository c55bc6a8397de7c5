"""Compares our decoder with stock `generate` on one GPU. Weights are random, so nothing is downloaded."""

from functools import partial
from statistics import median
from typing import Any

import click
import torch
import transformers
from local_stock import Timing, time_generate

from streamrace.local import gpus
from streamrace.local.decoders.base import Decoder, on_host
from streamrace.local.decoders.huggingface import DTYPES
from streamrace.local.decoders.llama_torch import TorchDecoder, record_cuda_graph
from streamrace.local.decoders.llama_weights import Weights, read_shape
from streamrace.local.devices import available_devices, describe, float_precision
from streamrace.local.text.sampling import Sampler
from streamrace.providers.lane import now
from streamrace.providers.request import Settings

FIELDS = (
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
)
SHAPES = {
    "SmolLM2-135M": (49152, 576, 1536, 30, 9, 3),
    "Llama-3.2-1B": (128256, 2048, 8192, 16, 32, 8),
    "Llama-3.1-8B": (128256, 4096, 14336, 32, 32, 8),
}


def time_decoder(decoder: Decoder, sampler: Sampler, prompt: list[int], tokens: int) -> Timing:
    decoder.reserve(len(prompt) + tokens, threads=1)
    decoder.rewind(0)
    sent, stamps, unread = now(), [], prompt
    for _ in range(tokens):
        for start in range(0, len(unread), decoder.prefill_chunk):
            logits = decoder.feed(unread[start : start + decoder.prefill_chunk])
        unread = [sampler.choose(on_host(logits))]
        stamps.append(now())
    return Timing.of(sent, stamps, tokens)


def compare(name: str, device: str, lengths: tuple[int, ...], tokens: int, rounds: int) -> None:
    config: Any = transformers.AutoConfig.for_model("llama", **dict(zip(FIELDS, SHAPES[name], strict=True)))
    dtype = DTYPES[float_precision(device)]
    with torch.device(device):
        network = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    shape = read_shape(config)
    assert shape
    weights = Weights(shape, network.state_dict().__getitem__, tied=False)
    sampler = Sampler(Settings(), shape.vocabulary)

    ways = {"stock": partial(time_generate, network)}
    decoders = {"plain step": TorchDecoder(weights, device, dtype)}
    if device.startswith("cuda"):
        decoders["CUDA graph"] = TorchDecoder(weights, device, dtype, record_cuda_graph)
    ways |= {label: partial(time_decoder, decoder, sampler) for label, decoder in decoders.items()}

    for length in lengths:
        print(f"{name} in {dtype}, after a prompt of {length:,} tokens")
        # Real prompts differ in length, so work that is done once for each shape belongs in the figure.
        prompts = [list(range(10, 10 + length + extra)) for extra in range(rounds + 1)]
        speeds = []
        for label, run in ways.items():
            timings = [run(prompt, tokens) for prompt in prompts][1:]
            speeds.append(median(timing.tokens_per_s or 0 for timing in timings))
            first = median(timing.first_token_ms for timing in timings)
            print(f"  {label:<12}{speeds[-1]:>8.1f} tokens/s, first token {first:.1f} ms", flush=True)
        print(f"  ours decodes at {speeds[-1] / speeds[0]:.2f} x stock")
    for note in (note for decoder in decoders.values() for note in decoder.notes):
        print(f"  {note}")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--shape", "shapes", type=click.Choice(list(SHAPES)), multiple=True, default=list(SHAPES)[:2])
@click.option("--device", type=click.Choice(available_devices()), help="By default, the first GPU.")
@click.option("--prompt-tokens", "lengths", type=click.IntRange(1), multiple=True, default=[40, 4000])
@click.option("--tokens", type=click.IntRange(2), default=128)
@click.option("--rounds", type=click.IntRange(1), default=3)
def main(
    shapes: tuple[str, ...], device: str | None, lengths: tuple[int, ...], tokens: int, rounds: int
) -> None:
    if not device and (device := available_devices()[0]) == "cpu":
        print("Skipped: torch finds no GPU.")
        return
    # Stock gets the same attention settings, without which it is several times slower on an H100.
    if device != "cpu":
        gpus.use(device)
    transformers.logging.set_verbosity_error()
    print(f"{describe(device)}, torch {torch.__version__}, transformers {transformers.__version__}")
    for name in shapes:
        compare(name, device, lengths, tokens, rounds)


if __name__ == "__main__":
    main()
