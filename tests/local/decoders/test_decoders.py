"""Compares every decoder with transformers' own forward pass."""

from pathlib import Path

import pytest
import torch
from local_lanes import REAL_CHAT_MODEL
from recorders import FEEDS, TOKENS, expected_logits, logits_of, relative_error, trace
from replies import ignore
from tiny_models import OTHERS, ROPE, VARIANTS, tiny_network
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from streamrace.local.decoders import llama_torch
from streamrace.local.decoders.huggingface import GenericDecoder
from streamrace.local.decoders.int8.decoder import Int8Decoder
from streamrace.local.decoders.int8.packing import pack_weights
from streamrace.local.decoders.llama_torch import TorchDecoder
from streamrace.local.decoders.llama_weights import open_weights, read_shape
from streamrace.local.decoders.static_cache import StaticDecoder, allows_static_cache
from streamrace.local.hub import find_model, weight_files
from streamrace.local.worker.messages import ModelChoice

pytestmark = pytest.mark.slow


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


def test_full_precision_matches_transformers(variant):
    network, weights = variant
    actual = logits_of(TorchDecoder(weights.load("cpu", torch.float32)))
    torch.testing.assert_close(actual, expected_logits(network), atol=1e-4, rtol=1e-4)


def test_a_prompt_read_as_for_flash_attention_matches_transformers(variant, monkeypatch):
    monkeypatch.setattr(llama_torch, "has_flash_attention", lambda like: True)
    test_full_precision_matches_transformers(variant)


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


@pytest.mark.parametrize("make", [int8, lambda weights: TorchDecoder(weights.load("cpu", torch.float32))])
def test_a_decoder_refuses_to_write_past_its_cache(make, tmp_path):
    decoder = make(saved(tiny_network(), tmp_path))
    logits_of(decoder, [128, 128])
    with pytest.raises(ValueError, match="no room"):
        decoder.feed([1])


@pytest.mark.parametrize("kind", ["int8", "torch", "recorded", "generic", "static"])
def test_cached_tokens_survive_a_rewind_and_a_larger_cache(kind, tmp_path):
    network = tiny_network()
    weights = saved(network, tmp_path)
    decoder = {
        "int8": lambda: int8(weights),
        "torch": lambda: TorchDecoder(weights.load("cpu", torch.float32)),
        "recorded": lambda: TorchDecoder(weights.load("cpu", torch.float32), trace),
        "generic": lambda: GenericDecoder(network),
        "static": lambda: StaticDecoder(network, trace),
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
    actual = logits_of(TorchDecoder(saved(network, tmp_path).load("cpu", torch.float32), record), feeds)
    torch.testing.assert_close(actual, expected_logits(network, feeds), atol=1e-4, rtol=1e-4)
    assert len(replays) == 6
    assert len(set(replays)) == 2


def test_a_capture_that_fails_for_a_larger_cache_falls_back_with_a_note(tmp_path):
    recordings = []

    def record(step):
        recordings.append(step())
        if len(recordings) > 2:
            raise RuntimeError("out of memory\nmore detail")
        return step

    network = tiny_network()
    decoder = TorchDecoder(saved(network, tmp_path).load("cpu", torch.float32), record)
    logits_of(decoder, [40, 1])
    assert decoder.name == "torch, CUDA graph"
    decoder.reserve(300, 1)
    assert relative_error(decoder.feed(TOKENS[41:42]), expected_logits(network, [42])[0]) < 1e-4
    [note] = decoder.notes
    assert note.endswith("plain step: out of memory")
    assert decoder.name == "torch"


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_stays_close(dtype, tmp_path):
    network = tiny_network("qwen3", head_dim=32)
    actual = logits_of(TorchDecoder(saved(network, tmp_path).load("cpu", dtype)))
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


@pytest.mark.parametrize("name", OTHERS)
def test_a_recorded_static_step_matches_transformers_across_spans_and_requests(name):
    network = tiny_network(name, **OTHERS[name])
    assert allows_static_cache(network)
    decoder, feeds = StaticDecoder(network, trace), [253, *[1] * 6]
    # Phi's RoPE changes as the sequence grows, which a whole pass would apply to the earlier tokens too.
    expected = logits_of(GenericDecoder(network), feeds)
    assert relative_error(logits_of(decoder, feeds), expected) < 1e-4
    assert decoder.name == "generic, CUDA graph"
    assert relative_error(logits_of(decoder, [1] * 12), expected_logits(network, [1] * 12)) < 1e-4
    assert decoder.rewind(5) == (0 if name in ("qwen3_5_text", "lfm2") else 5)


@pytest.mark.parametrize("kind", ["torch", "static"])
def test_an_overflow_does_not_spoil_the_next_request(kind, tmp_path):
    network = tiny_network()
    network.model.embed_tokens.weight.data[420] = torch.inf
    weights = saved(network, tmp_path).load("cpu", torch.float32)
    decoder = TorchDecoder(weights, trace) if kind == "torch" else StaticDecoder(network, trace)
    assert logits_of(decoder, [50], tokens=[420] * 50).isnan().all()
    assert relative_error(logits_of(decoder, [9, 1]), expected_logits(network, [9, 1])) < 1e-4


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
