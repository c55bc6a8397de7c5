"""Every GPU path on a real card: `pytest -m cuda`."""

import json
import subprocess

import pytest
import torch
from commands import STREAMRACE
from local_lanes import ask_loaded, load_here, request
from recorders import TOKENS, expected_logits, logits_of, relative_error
from tiny_models import OTHERS, VARIANTS, loaded_weights, tiny_chat_model, tiny_network
from transformers import AutoConfig, AutoModelForCausalLM

from streamrace.local import gpus
from streamrace.local.decoders.huggingface import GenericDecoder
from streamrace.local.decoders.llama_torch import TorchDecoder
from streamrace.local.decoders.recording import record_cuda_graph
from streamrace.local.decoders.static_cache import StaticDecoder
from streamrace.local.text import fast_paths
from streamrace.providers.events import Note

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")]

CARD = "cuda:0"
TOLERANCES = {torch.float32: 1e-3, torch.float16: 0.01, torch.bfloat16: 0.05}
each_type = pytest.mark.parametrize("dtype", TOLERANCES, ids=str)


@pytest.fixture(params=["graph", "fused", "overlapped"])
def llama_decoder(request):
    if request.param != "graph" and gpus.generation(CARD) < (9 if request.param == "overlapped" else 8):
        pytest.skip("The card is too old.")

    def make(network, dtype):
        weights = loaded_weights(network, CARD, dtype)
        if request.param == "graph":
            return TorchDecoder(weights, record_cuda_graph)
        from streamrace.local.decoders.fused.decoder import FusedDecoder

        return FusedDecoder(weights, record_cuda_graph, overlap=request.param == "overlapped")

    return make


@each_type
@pytest.mark.parametrize("name", VARIANTS)
def test_the_llama_family_matches_transformers(llama_decoder, name, dtype):
    network = tiny_network(VARIANTS[name][0], **VARIANTS[name][1])
    assert (
        relative_error(logits_of(llama_decoder(network, dtype)), expected_logits(network)) < TOLERANCES[dtype]
    )


def test_a_long_prompt_is_read_in_chunks_and_decoded_after(llama_decoder):
    network = tiny_network()
    decoder = llama_decoder(network, torch.float16)
    logits_of(decoder)
    feeds, tokens = [decoder.prefill_chunk, 700, 1, 1], TOKENS * 20
    actual = logits_of(decoder, feeds, tokens=tokens)
    assert relative_error(actual, expected_logits(network, feeds, tokens)) < 0.01
    assert decoder.notes == []


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_real_shape_is_right_and_gives_the_same_bits_each_time(llama_decoder, dtype):
    """Kernels that overlap could race, which only a shape that fills the card would show."""
    sizes = {"vocab_size": 49152, "hidden_size": 2048, "intermediate_size": 8192, "num_key_value_heads": 8}
    network = AutoModelForCausalLM.from_config(AutoConfig.for_model("llama", num_hidden_layers=4, **sizes))
    decoder, feeds = llama_decoder(network.eval(), dtype), [200, *[1] * 100]
    actual = logits_of(decoder, feeds)
    assert relative_error(actual, expected_logits(network, feeds)) < 2 * TOLERANCES[dtype]
    assert all(torch.equal(logits_of(decoder, feeds), actual) for _ in range(10))


@pytest.mark.parametrize("name", OTHERS)
def test_other_families_match_transformers_over_a_static_cache(name):
    network, feeds = tiny_network(name, **OTHERS[name]).to(CARD), [253, *[1] * 6]
    actual = logits_of(StaticDecoder(network, record_cuda_graph), feeds)
    assert relative_error(actual, logits_of(GenericDecoder(network), feeds)) < 1e-2


@pytest.mark.parametrize("family", ["llama", "gemma3_text", "phi3", "qwen3_5_text"])
def test_a_lane_keeps_every_fast_path_and_writes_what_the_cpu_writes(family, tmp_path, monkeypatch):
    # A tiny model's speed says nothing.
    monkeypatch.setattr(fast_paths, "TIMING_SLACK", 1e9)
    folder = tiny_chat_model(tmp_path, family, **OTHERS.get(family, {}))
    on_gpu, on_cpu = (load_here(folder, device=device, precision="fp32") for device in ("cuda", "cpu"))
    assert on_gpu.model.placement.label == "cuda:0 fp32"
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    for settings in ({}, {"temperature": 0.7}, {"top_p": 0.9}, {"ignore_eos": True}, {"logprobs": 1}):
        log, expected = (ask_loaded(model, request(seed=1, **settings)) for model in (on_gpu, on_cpu))
        assert (log.text, log.of(Note)) == (expected.text, [])
        assert log.facts["sampled_on"] == ("host" if "logprobs" in settings else "card")
        assert log.facts["decoder"] not in ("torch", "generic")


@pytest.mark.parametrize(
    "command", [["run", "--rounds", "3"], ["load", "--concurrency", "4", "--requests", "12"]]
)
def test_two_lanes_share_the_card_in_a_race_and_under_load(command, tmp_path):
    lanes = [
        f"local:{tiny_chat_model(tmp_path / name, name, **OTHERS.get(name, {}))}"
        for name in ("llama", "gemma3_text")
    ]
    options = ["--set", f"1.device={CARD}", "--set", f"2.device={CARD}", "--set", "ignore_eos=true"]
    done = subprocess.run(
        [*STREAMRACE, *command, *lanes, *options, "-p", "Why?", "--max-tokens", "40", "--json"],
        capture_output=True,
        timeout=600,
        check=True,
    )
    results = json.loads(done.stdout)["results"]
    assert {(each["status"], each["output_tokens"]) for each in results} == {("ok", 40)}
    assert len({each["lane"] for each in results}) == 2
