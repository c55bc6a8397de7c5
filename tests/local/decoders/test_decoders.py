"""Compares every decoder with transformers' own forward pass."""

from pathlib import Path

import pytest
import torch
from local_lanes import REAL_CHAT_MODEL, ask_loaded, load_here
from replies import ignore
from tiny_models import tiny_chat_model, tiny_network
from torch.fx.experimental.proxy_tensor import make_fx
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from streamrace.local.decoders.base import on_host
from streamrace.local.decoders.huggingface import GenericDecoder
from streamrace.local.decoders.int8.decoder import Int8Decoder
from streamrace.local.decoders.int8.packing import pack_weights
from streamrace.local.decoders.llama_torch import TorchDecoder, record_cuda_graph
from streamrace.local.decoders.llama_weights import open_weights, read_shape
from streamrace.local.hub import find_model, weight_files
from streamrace.local.worker.messages import ModelChoice

pytestmark = pytest.mark.slow

ROPE = {"rope_theta": 500.0, "factor": 8.0}
LLAMA3 = {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
WINDOWED = {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1}
VARIANTS = {
    "llama": ("llama", {}),
    "tied head": ("llama", {"tie_word_embeddings": True}),
    "no grouped queries": ("llama", {"num_key_value_heads": 4}),
    "three heads per KV head": ("llama", {"hidden_size": 96, "num_attention_heads": 6}),
    "llama3 rope": ("llama", {"rope_parameters": ROPE | LLAMA3 | {"original_max_position_embeddings": 32}}),
    "linear rope": ("llama", {"rope_parameters": ROPE | {"rope_type": "linear"}}),
    "yarn": (
        "qwen2",
        {"rope_parameters": ROPE | {"rope_type": "yarn", "original_max_position_embeddings": 1024}},
    ),
    "mistral": ("mistral", {"sliding_window": None}),
    "mistral window": ("mistral", {"sliding_window": 21}),
    "qwen2": ("qwen2", {}),
    "qwen2 window": ("qwen2", WINDOWED),
    "qwen3": ("qwen3", {"head_dim": 32}),
}
TOKENS = torch.randint(421, (300,), generator=torch.Generator().manual_seed(1)).tolist()
# Whole tiles, a ragged chunk, single steps, then a chunk on top of those.
FEEDS = [32, 19, 1, 1, 1, 6, 1]

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def saved(network, folder):
    network.save_pretrained(folder, max_shard_size="150KB")
    return open_weights(read_shape(AutoConfig.from_pretrained(folder)), weight_files(folder))


def int8(weights):
    return Int8Decoder(pack_weights(weights))


@pytest.fixture(scope="module", params=VARIANTS)
def variant(request, tmp_path_factory):
    family, changes = VARIANTS[request.param]
    network = tiny_network(family, **changes)
    return network, saved(network, tmp_path_factory.mktemp("variant"))


def expected_logits(network, feeds=FEEDS, tokens=TOKENS):
    with torch.no_grad():
        return network(torch.tensor([tokens[: sum(feeds)]])).logits[0, torch.tensor(feeds).cumsum(0) - 1]


def logits_of(decoder, feeds=FEEDS, threads=1, tokens=TOKENS):
    decoder.reserve(sum(feeds), threads)
    decoder.rewind(0)
    chunks = torch.tensor(tokens[: sum(feeds)]).split(feeds)
    return torch.stack([torch.tensor(on_host(decoder.feed(chunk.tolist()))) for chunk in chunks])


def relative_error(actual, expected):
    return float(((torch.as_tensor(actual) - expected).norm(dim=-1) / expected.norm(dim=-1)).max())


def trace(step):
    """Record a step as a CUDA graph would: keep the operations, and drop the Python control flow."""
    return make_fx(step)()


def test_full_precision_matches_transformers(variant):
    network, weights = variant
    actual = logits_of(TorchDecoder(weights, "cpu", torch.float32))
    torch.testing.assert_close(actual, expected_logits(network), atol=1e-4, rtol=1e-4)


def test_int8_is_within_rounding_of_transformers(variant):
    network, weights = variant
    assert relative_error(logits_of(int8(weights)), expected_logits(network)) < 0.05


def test_int8_gives_the_same_bits_on_any_number_of_threads(variant):
    decoder = int8(variant[1])
    assert torch.equal(logits_of(decoder, threads=1), logits_of(decoder, threads=3))


@pytest.mark.parametrize("name", ["three heads per KV head", "mistral window", "qwen2 window", "qwen3"])
def test_int8_attends_across_many_spans_of_the_cache(name, tmp_path):
    network = tiny_network(VARIANTS[name][0], **VARIANTS[name][1])
    decoder = int8(saved(network, tmp_path))
    # Steps over the first span's end, a chunk over the second's, and steps with three spans behind them.
    feeds, tokens = [128, 126, 1, 1, 1, 1, 128, 110, 27, 1, 128, 128, 1, 1], TOKENS * 3
    actual = logits_of(decoder, feeds, tokens=tokens)
    assert relative_error(actual, expected_logits(network, feeds, tokens)) < 0.05
    assert torch.equal(logits_of(decoder, feeds, 3, tokens), actual)


def test_int8_survives_a_wide_matrix_at_full_scale(tmp_path):
    network = tiny_network(intermediate_size=4096, num_hidden_layers=1)
    for weight in network.model.layers[0].mlp.parameters():
        weight.data.fill_(0.01)
    network.model.embed_tokens.weight.data.abs_().add_(1)
    assert relative_error(logits_of(int8(saved(network, tmp_path))), expected_logits(network)) < 0.05


def test_int8_keeps_small_activations_beside_an_outlier(tmp_path):
    network = tiny_network()
    for layer in network.model.layers:
        layer.post_attention_layernorm.weight.data[5] = 300
        layer.mlp.gate_proj.weight.data[:, 5] = layer.mlp.up_proj.weight.data[:, 5] = 0
    assert relative_error(logits_of(int8(saved(network, tmp_path))), expected_logits(network)) < 0.05


def test_int8_refuses_to_write_past_its_cache(tmp_path):
    decoder = int8(saved(tiny_network(), tmp_path))
    logits_of(decoder, [128, 128])
    with pytest.raises(ValueError, match="no room"):
        decoder.feed([1])


@pytest.mark.parametrize("kind", ["int8", "torch", "recorded", "generic"])
def test_cached_tokens_survive_a_rewind_and_a_larger_cache(kind, tmp_path):
    network = tiny_network()
    weights = saved(network, tmp_path)
    decoder = {
        "int8": lambda: int8(weights),
        "torch": lambda: TorchDecoder(weights, "cpu", torch.float32),
        "recorded": lambda: TorchDecoder(weights, "cpu", torch.float32, trace),
        "generic": lambda: GenericDecoder(network),
    }[kind]()
    decoder.reserve(200, 1)
    decoder.feed(TOKENS[:121])
    decoder.feed([7] * 30)
    decoder.reserve(300, 2)
    assert decoder.rewind(121) == 121
    decoder.feed(TOKENS[121:240])
    decoder.feed(TOKENS[240:299])
    assert relative_error(decoder.feed(TOKENS[299:]), expected_logits(network, [300])[0]) < 0.05


@pytest.mark.parametrize("name", ["qwen2 window", "qwen3"])
def test_recorded_step_matches_across_a_change_of_span(name, tmp_path):
    network = tiny_network(VARIANTS[name][0], **VARIANTS[name][1])
    replays = []

    def record(step):
        traced = trace(step)
        return lambda: replays.append(traced) or traced()

    feeds = [253, *[1] * 6]
    actual = logits_of(TorchDecoder(saved(network, tmp_path), "cpu", torch.float32, record), feeds)
    torch.testing.assert_close(actual, expected_logits(network, feeds), atol=1e-4, rtol=1e-4)
    assert len(replays) == 6
    assert len(set(replays)) == 2


def test_failed_capture_falls_back_with_a_note(tmp_path):
    def record(step):
        step()
        raise RuntimeError("operation not permitted when stream is capturing\nmore detail")

    network = tiny_network()
    decoder = TorchDecoder(saved(network, tmp_path), "cpu", torch.float32, record)
    assert relative_error(logits_of(decoder), expected_logits(network)) < 1e-4
    [note] = decoder.notes
    assert "plain step" in note
    assert note.endswith("is capturing")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_stays_close(dtype, tmp_path):
    network = tiny_network("qwen3", head_dim=32)
    actual = logits_of(TorchDecoder(saved(network, tmp_path), "cpu", dtype))
    assert relative_error(actual, expected_logits(network)) < 0.05


@pytest.mark.parametrize(
    "changes",
    [
        {"attention_bias": True},
        {"mlp_bias": True},
        {"hidden_act": "gelu"},
        {"rope_parameters": ROPE | {"rope_type": "dynamic"}},
        {"quantization_config": {"quant_method": "gptq"}},
        {"architectures": ["LlamaForSequenceClassification"]},
        {"model_type": "gemma2"},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_what_the_tuned_path_does_not_cover_is_left_to_transformers(changes):
    assert read_shape(AutoConfig.for_model(**{"model_type": "llama"} | changes)) is None


@pytest.mark.parametrize(
    ("family", "changes", "feeds", "kept"),
    [
        ("gpt2", {}, FEEDS, 30),
        ("gemma2", {"head_dim": 16, "sliding_window": 9}, FEEDS, 0),
        ("mamba", {"state_size": 4}, [40, 1, 1], 0),
    ],
)
def test_generic_path_matches_a_whole_pass_and_rewinds_only_where_it_can(family, changes, feeds, kept):
    network = tiny_network(family, **changes)
    decoder = GenericDecoder(network)
    assert relative_error(logits_of(decoder, feeds), expected_logits(network, feeds)) < 1e-3
    assert decoder.rewind(30) == kept
    assert relative_error(decoder.feed(TOKENS[kept:35]), expected_logits(network, [35])[0]) < 1e-3


@needs_gpu
def test_cuda_graph_matches_transformers(variant):
    network, weights = variant
    decoder = TorchDecoder(weights, "cuda:0", torch.float32, record_cuda_graph)
    assert relative_error(logits_of(decoder), expected_logits(network)) < 1e-2
    assert decoder.notes == []


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_cuda_at_half_precision_stays_close(variant, dtype):
    network, weights = variant
    decoder = TorchDecoder(weights, "cuda:0", dtype, record_cuda_graph)
    assert relative_error(logits_of(decoder), expected_logits(network)) < 0.05
    assert decoder.notes == []


@needs_gpu
def test_cuda_prefills_a_long_prompt_in_chunks_and_decodes_after_it(tmp_path):
    network = tiny_network()
    decoder = TorchDecoder(saved(network, tmp_path), "cuda:0", torch.float16, record_cuda_graph)
    feeds, tokens = [decoder.prefill_chunk, 700, 1, 1], TOKENS * 20
    actual = logits_of(decoder, feeds, tokens=tokens)
    assert relative_error(actual, expected_logits(network, feeds, tokens)) < 0.01


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_cuda_graph_at_a_real_shape_and_half_precision(dtype, tmp_path):
    config = AutoConfig.for_model(
        "llama",
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
    )
    network = AutoModelForCausalLM.from_config(config).eval()
    decoder = TorchDecoder(saved(network, tmp_path), "cuda:0", dtype, record_cuda_graph)
    feeds = [253, *[1] * 6]
    assert relative_error(logits_of(decoder, feeds), expected_logits(network, feeds)) < 0.1
    assert decoder.notes == []


@needs_gpu
@pytest.mark.parametrize(("family", "changes"), [("llama", {}), ("gemma2", {"head_dim": 16})])
def test_cuda_lane_writes_what_the_cpu_writes(family, changes, tmp_path):
    folder = tiny_chat_model(tmp_path, family, **changes)
    on_gpu, on_cpu = (load_here(folder, device=device, precision="fp32") for device in ("cuda", "cpu"))
    assert on_gpu.model.placement.label == "cuda:0 fp32"
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert ask_loaded(on_gpu).text == ask_loaded(on_cpu).text != ""


@pytest.mark.downloads
def test_int8_agrees_with_the_real_model_on_real_text():
    files = find_model(ModelChoice(REAL_CHAT_MODEL), ignore)
    files.fetch_weights(ignore)
    network = AutoModelForCausalLM.from_pretrained(files.folder, dtype=torch.float32)
    prose = (Path(__file__).parents[2] / "support" / "samples" / "prose.txt").read_text()
    tokens = AutoTokenizer.from_pretrained(files.folder).encode(prose)[:824]
    expected = expected_logits(network, [1] * 824, tokens).argmax(-1)
    decoder = int8(open_weights(read_shape(network.config), weight_files(files.folder)))

    stepped = logits_of(decoder, [1] * 824, tokens=tokens)
    assert (stepped.argmax(-1) == expected).float().mean() >= 0.97
    # Prefill returns only each chunk's last position, where it must pick the same token as decoding.
    prefilled = logits_of(decoder, [8] * 103, tokens=tokens)
    assert relative_error(prefilled, stepped[7::8]) < 1e-3
    assert torch.equal(prefilled.argmax(-1), stepped[7::8].argmax(-1))
