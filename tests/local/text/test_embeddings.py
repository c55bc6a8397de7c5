import json

import pytest
import torch
from local_lanes import ask_loaded, load_here, request
from safetensors.torch import save_file
from tiny_models import tiny_tokenizer
from transformers import BertConfig, BertModel

from streamrace.providers.errors import LaneError
from streamrace.providers.events import Embedding, Ready

TEXT = "the sky is blue"


@pytest.fixture
def states(tmp_path):
    """Save a tiny encoder in tmp_path, and return its hidden states for TEXT."""
    tokenizer = tiny_tokenizer(None)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    network = BertModel(BertConfig(vocab_size=len(tokenizer), **shape)).eval()
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    return network(**tokenizer(TEXT, return_tensors="pt")).last_hidden_state[0].detach()


def add_stages(folder, **configs):
    modules = [{"type": "sentence_transformers.models.Transformer", "path": ""}]
    for kind, config in configs.items():
        modules.append({"type": f"sentence_transformers.models.{kind}", "path": kind})
        (folder / kind).mkdir()
        (folder / kind / "config.json").write_text(json.dumps(config))
    (folder / "modules.json").write_text(json.dumps(modules))


def embed(model, text=TEXT):
    return torch.tensor(ask_loaded(model, request(text)).one(Embedding).vector)


def encoder(model):
    return load_here(model, embeddings=True, device="cpu")


def test_a_plain_encoder_is_mean_pooled(states, tmp_path):
    log = ask_loaded(encoder(tmp_path), request(TEXT, temperature=1))
    torch.testing.assert_close(torch.tensor(log.one(Embedding).vector), states.mean(0))
    assert log.usage.input_tokens == len(states)
    assert log.one(Ready).dropped == ("temperature",)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode": ["max", "mean"]}, lambda states: torch.cat([states.amax(0), states.mean(0)])),
    ],
)
def test_pooling_and_normalising_follow_the_models_files(states, tmp_path, pooling, pool):
    add_stages(tmp_path, Pooling=pooling, Normalize={})
    torch.testing.assert_close(embed(encoder(tmp_path)), pool(states) / pool(states).norm())


def test_a_dense_stage_is_applied(states, tmp_path):
    add_stages(tmp_path, Pooling={"pooling_mode": "mean"}, Dense={"activation_function": "torch.nn.Tanh"})
    weight = torch.randn(4, 16)
    save_file({"linear.weight": weight}, tmp_path / "Dense" / "model.safetensors")
    torch.testing.assert_close(embed(encoder(tmp_path)), (weight @ states.mean(0)).tanh())


def test_a_long_text_and_an_unknown_stage_are_refused(states, tmp_path):
    (tmp_path / "sentence_bert_config.json").write_text('{"max_seq_length": 20}')
    with pytest.raises(LaneError, match="21 tokens, and this model reads at most 20"):
        embed(encoder(tmp_path), " sky" * 21)
    add_stages(tmp_path, LSTM={})
    with pytest.raises(LaneError, match="LSTM stage"):
        encoder(tmp_path)


@pytest.mark.downloads
def test_a_real_model_embeds_similar_texts_close_together():
    model = encoder("sentence-transformers/all-MiniLM-L6-v2")
    cat, kitten, tax = (embed(model, text) for text in ("A cat sleeps.", "A kitten naps.", "Tax is due."))
    assert len(cat) == 384
    assert float(cat.norm()) == pytest.approx(1, abs=1e-5)
    assert cat @ kitten > cat @ tax + 0.3
