"""Compares our decoder with stock `generate` on one GPU. Weights are random, so nothing is downloaded."""

from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import click
import torch
import transformers
from local_stock import Timing, time_generate

from streamrace.local.decoders.base import Decoder
from streamrace.local.decoders.llama_torch import TorchDecoder, record_cuda_graph
from streamrace.local.decoders.llama_weights import Weights, read_shape
from streamrace.local.devices import DTYPES, available_devices, describe, float_precision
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
PROMPT = list(range(10, 50))


def time_decoder(decoder: Decoder, sampler: Sampler, tokens: int) -> Timing:
    decoder.reserve(len(PROMPT) + tokens, threads=1)
    decoder.rewind(0)
    sent, stamps, unread = now(), [], PROMPT
    for _ in range(tokens):
        unread = [sampler.choose(decoder.feed(unread))]
        stamps.append(now())
    return Timing.of(sent, stamps, tokens)


def compare(name: str, device: str, tokens: int, rounds: int) -> None:
    config: Any = transformers.AutoConfig.for_model("llama", **dict(zip(FIELDS, SHAPES[name], strict=True)))
    dtype = DTYPES[float_precision(device)]
    with torch.device(device):
        network = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    shape = read_shape(config)
    assert shape
    weights = Weights(shape, network.state_dict().__getitem__, tied=False)
    sampler = Sampler(Settings(), shape.vocabulary, torch.device(device))

    def measure(label: str, run: Callable[[], Timing]) -> float:
        timings = [run() for _ in range(rounds + 1)][1:]
        speed = median(timing.tokens_per_s or 0 for timing in timings)
        first = median(timing.first_token_ms for timing in timings)
        print(f"  {label:<12}{speed:>8.1f} tokens/s, first token {first:.1f} ms", flush=True)
        return speed

    print(f"{name} in {dtype}")
    stock = measure("stock", partial(time_generate, network, PROMPT, tokens))
    ours = measure("plain step", partial(time_decoder, TorchDecoder(weights, device, dtype), sampler, tokens))
    if device.startswith("cuda"):
        torch.cuda.set_device(device)
        decoder = TorchDecoder(weights, device, dtype, record_cuda_graph)
        ours = measure("CUDA graph", partial(time_decoder, decoder, sampler, tokens))
        for note in decoder.notes:
            print(f"  {note}")
    print(f"  ours decodes at {ours / stock:.2f} x stock")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--shape", "shapes", type=click.Choice(list(SHAPES)), multiple=True, default=list(SHAPES)[:2])
@click.option("--device", type=click.Choice(available_devices()), help="By default, the first GPU.")
@click.option("--tokens", type=click.IntRange(2), default=128)
@click.option("--rounds", type=click.IntRange(1), default=3)
def main(shapes: tuple[str, ...], device: str | None, tokens: int, rounds: int) -> None:
    if not device and (device := available_devices()[0]) == "cpu":
        print("Skipped: torch finds no GPU.")
        return
    transformers.logging.set_verbosity_error()
    print(f"{describe(device)}, torch {torch.__version__}, transformers {transformers.__version__}")
    for name in shapes:
        compare(name, device, tokens, rounds)


if __name__ == "__main__":
    main()
