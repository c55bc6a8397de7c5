"""The fused step under Triton's interpreter, against transformers. test_fused.py runs this in a process of
its own, since Triton chooses between interpreting and compiling when it is imported.
"""

import pytest
import torch
from recorders import TOKENS, expected_logits, logits_of, relative_error
from tiny_models import VARIANTS, loaded_weights, tiny_network

from streamrace.local.decoders.fused import decoder as fused

SHAPES = {name: VARIANTS[name] for name in ("three heads per KV head", "qwen2 window", "qwen3")} | {
    "odd head size": ("llama", {"head_dim": 24, "num_key_value_heads": 1, "tie_word_embeddings": True})
}


@pytest.fixture(autouse=True)
def few_programs(monkeypatch):
    """The interpreter takes milliseconds for each, and a short sequence must fill several splits."""
    monkeypatch.setattr(fused, "SPLITS", 2)
    monkeypatch.setattr(fused, "POSITIONS", 32)


def decoder_of(network, dtype=torch.float32):
    return fused.FusedDecoder(loaded_weights(network, "cpu", dtype), lambda step: step, overlap=False)


@pytest.mark.parametrize("name", SHAPES)
def test_the_logits_match(name):
    network = tiny_network(SHAPES[name][0], **SHAPES[name][1])
    # One split, then both, then both over several blocks. Chunks read what the steps have cached.
    feeds = [1, 1, 61, 1, 70, 1]
    decoder = decoder_of(network)
    actual = logits_of(decoder, feeds)
    assert decoder.name == "fused"
    torch.testing.assert_close(actual, expected_logits(network, feeds), atol=1e-4, rtol=1e-4)


def test_half_precision_stays_close_after_the_cache_has_grown():
    network = tiny_network("qwen3", head_dim=32)
    decoder = decoder_of(network, torch.float16)
    logits_of(decoder, [255, 1])
    decoder.reserve(300, 1)
    assert relative_error(decoder.feed(TOKENS[256:257]), expected_logits(network, [257])[0]) < 0.01


def test_a_weight_that_disagrees_with_the_config_is_not_read():
    network = tiny_network()
    network.lm_head.weight.data = network.lm_head.weight.data[:400]
    with pytest.raises(ValueError, match=r"\(400, 64\) is not as the model's config says"):
        logits_of(decoder_of(network))
