"""Vision models that are run for text, and quantised checkpoints that transformers unpacks."""

import json

import pytest
import torch
from local_lanes import ask_loaded, load_here
from safetensors.torch import load_file, save_file
from tiny_models import OTHERS, SHAPE, TEMPLATE, tiny_chat_model, tiny_tokenizer
from transformers import AutoConfig, AutoModelForImageTextToText

from streamrace.local import devices, hub
from streamrace.providers.errors import LaneError
from streamrace.providers.events import Ready

pytestmark = pytest.mark.slow

VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
QWEN_VISION = {"hidden_size": 16, "intermediate_size": 16, "depth": 1, "num_heads": 2, "out_hidden_size": 64}
MROPE = {"rope_parameters": {"rope_type": "default", "rope_theta": 500.0, "mrope_section": [2, 3, 3]}}
WRAPPERS = {
    "mistral3": ({"model_type": "ministral3", "head_dim": 16}, VISION),
    "lfm2_vl": (OTHERS["lfm2"], VISION),
    "qwen3_vl": (MROPE | {"head_dim": 16}, QWEN_VISION | {"deepstack_visual_indexes": [0]}),
    "qwen2_5_vl": (MROPE, QWEN_VISION),
}


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def refusal_before_the_download(folder, monkeypatch):
    monkeypatch.setattr(hub.ModelFiles, "fetch_weights", lambda *_: pytest.fail("The weights were fetched."))
    with pytest.raises(LaneError) as raised:
        load_here(folder, device="cpu")
    return raised.value.failure.message


def save_wrapper(family, folder):
    text, vision = WRAPPERS[family]
    tokenizer = tiny_tokenizer(None)
    text = SHAPE | text | {"vocab_size": len(tokenizer)}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, text_config=text, vision_config=vision, tie_word_embeddings=False)
    network = AutoModelForImageTextToText.from_config(config).eval()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    return network, tokenizer


@pytest.mark.parametrize("family", WRAPPERS)
def test_a_vision_model_writes_what_generate_does(family, tmp_path):
    network, tokenizer = save_wrapper(family, tmp_path)
    log = ask_loaded(load_here(tmp_path, device="cpu"))
    prompt = torch.tensor([tokenizer.encode(log.one(Ready).request["prompt"])])
    reply = network.generate(prompt, max_new_tokens=12, do_sample=False)[0, prompt.shape[1] :]
    assert log.text.rstrip("�") == tokenizer.decode(reply, skip_special_tokens=True).rstrip("�") != ""


def test_a_model_that_cannot_chat_is_refused_before_the_download(tmp_path, monkeypatch):
    AutoConfig.for_model("t5").save_pretrained(tiny_chat_model(tmp_path))
    assert "is a t5 model" in refusal_before_the_download(tmp_path, monkeypatch)


def test_a_missing_quantisation_library_is_named_before_the_download(tmp_path, monkeypatch):
    change_config(tiny_chat_model(tmp_path), quantization_config={"quant_method": "aqlm"})
    assert "pip install aqlm" in refusal_before_the_download(tmp_path, monkeypatch)


def test_mxfp4_is_unpacked_and_counted_at_its_unpacked_size(tmp_path, monkeypatch):
    shape = OTHERS["gpt_oss"] | {"num_local_experts": 32}
    path = tiny_chat_model(tmp_path, "gpt_oss", **shape) / "model.safetensors"
    unpacked_bytes, weights = path.stat().st_size, load_file(path)
    for name in [name for name in weights if name.endswith(("gate_up_proj", "down_proj"))]:
        experts, inputs, outputs = weights.pop(name).shape
        weights[f"{name}_blocks"] = torch.randint(
            256, (experts, outputs, inputs // 32, 16), dtype=torch.uint8
        )
        weights[f"{name}_scales"] = torch.full((experts, outputs, inputs // 32), 122, dtype=torch.uint8)
    save_file(weights, path, {"format": "pt"})
    change_config(tmp_path, dtype=None, quantization_config={"quant_method": "mxfp4"})
    assert path.stat().st_size < unpacked_bytes / 4

    assert ask_loaded(load_here(tmp_path, device="cpu")).usage.output_tokens == 12
    monkeypatch.setattr(devices, "free_bytes", lambda device: unpacked_bytes)
    assert "needs about" in refusal_before_the_download(tmp_path, monkeypatch)


def test_ministrals_fp8_is_unpacked(tmp_path):
    save_wrapper("mistral3", tmp_path)
    path = tmp_path / "model.safetensors"
    weights = load_file(path)
    quantised = [name for name in weights if "language_model" in name and name.endswith("_proj.weight")]
    packed = {name: (weights[name] * 64).to(torch.float8_e4m3fn) for name in quantised}
    save_file(weights | {name: each.float() / 64 for name, each in packed.items()}, path, {"format": "pt"})
    expected = ask_loaded(load_here(tmp_path, device="cpu")).text

    for name in quantised:
        packed[f"{name}_scale_inv"] = torch.tensor(1 / 64)
        packed[name.removesuffix("weight") + "activation_scale"] = torch.tensor(1.0)
    path.unlink()
    save_file(weights | packed, path, {"format": "pt"})
    settings = {"quant_method": "fp8", "activation_scheme": "static", "weight_block_size": None}
    change_config(tmp_path, quantization_config=settings | {"dequantize": False})
    assert ask_loaded(load_here(tmp_path, device="cpu")).text == expected
