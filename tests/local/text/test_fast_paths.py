"""A GPU lane on a CPU, with traces for CUDA graphs: the trials, sampling ahead, and falling back."""

import sys
from contextlib import closing

import numpy as np
import pytest
import torch
from conversations import chat
from local_lanes import ONE_THREAD, ask, ask_loaded, load_here, local_spec, request
from recorders import trace
from replies import Reply, ignore
from tiny_models import OTHERS, tiny_chat_model, tiny_tokenizer

from streamrace.local import gpus
from streamrace.local.decoders.llama_torch import TorchDecoder
from streamrace.local.lane import LocalLane
from streamrace.local.pool import LocalPool
from streamrace.local.text import fast_paths, pretrained
from streamrace.local.text.card_sampling import CardSampler
from streamrace.local.text.loading import load_model
from streamrace.local.text.sampling import Sampler
from streamrace.local.worker import client
from streamrace.local.worker.messages import ModelChoice
from streamrace.providers.errors import LaneError
from streamrace.providers.events import Note, Progress, Text
from streamrace.providers.lane import Conditions
from streamrace.providers.request import Settings

pytestmark = pytest.mark.slow


class Clock:
    """Each reading is a millisecond after the last, so only a path that adds to it is slower."""

    def __init__(self):
        self.time = 0.0

    def __call__(self):
        self.time += 0.001
        return self.time


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_chat_model(tmp_path_factory.mktemp("fast"), max_position_embeddings=200)


@pytest.fixture(scope="module")
def plain(folder):
    return load_here(folder, device="cpu", precision="fp32")


def load_with(folder, record=trace, fused=None, clock=None, emit=ignore):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pretrained, "recorder_for", lambda placement: record)
        patch.setattr(fast_paths, "now", clock or Clock())
        if fused:
            patch.setattr(gpus, "generation", lambda device: 9)
            patch.setattr(pretrained, "_fused_decoder", fused)
        return load_here(folder, emit, device="cpu", precision="fp32")


@pytest.fixture(scope="module")
def fast(folder):
    return load_with(folder)


@pytest.fixture
def on_card(monkeypatch):
    """The replies that were sampled on the card, each as the tokens that it was allowed."""
    counts, tokens = [], CardSampler.tokens
    monkeypatch.setattr(CardSampler, "tokens", lambda *each: counts.append(each[-1]) or tokens(*each))
    return counts


@pytest.mark.parametrize(
    ("settings", "uses_card"),
    [
        ({}, True),
        ({"max_tokens": 1}, True),
        ({"temperature": 0.7, "seed": 3}, True),
        ({"temperature": 0.7, "top_p": 0.9, "seed": 3}, True),
        ({"temperature": 1e-300, "top_p": 1e-9}, True),
        ({"temperature": 2, "seed": 1, "max_tokens": 180, "ignore_eos": True}, True),
        ({"frequency_penalty": 1}, False),
        ({"logit_bias": {7: 100}}, False),
        ({"logprobs": 0}, False),
        ({"json_output": {"const": 1}}, False),
    ],
    ids=str,
)
def test_the_fast_paths_write_what_the_plain_one_does(fast, plain, on_card, settings, uses_card):
    log, expected = (ask_loaded(model, request(**settings)) for model in (fast, plain))
    assert (log.text, log.usage, log.end) == (expected.text, expected.usage, expected.end)
    assert (log.facts["decoder"], expected.facts["decoder"]) == ("torch, CUDA graph", "torch")
    assert (bool(on_card), log.of(Note)) == (uses_card, [])


def test_ignore_eos_is_honoured_on_the_card(fast, on_card, monkeypatch):
    [first] = tiny_tokenizer().encode(ask_loaded(fast).of(Text)[0].text)
    monkeypatch.setattr(fast.model, "_end_tokens", {first, 99999})
    logs = [ask_loaded(fast, request(ignore_eos=each)) for each in (None, True, False)]
    assert [log.usage.output_tokens for log in logs] == [0, 12, 0]
    assert len(on_card) == 4


def test_a_step_ahead_of_a_stop_or_a_cancellation_does_not_reach_the_next_turn(fast, plain):
    stop = ask_loaded(plain).of(Text)[1].text
    replies = []
    for model in (fast, plain):
        log = Reply()
        model.prepare(request(), ONE_THREAD, log.emit, lambda log=log: len(log.of(Text)) == 3)()
        stopped = ask_loaded(model, request(stop=(stop,)))
        follow_up = ask_loaded(
            model, request("And?", chat(request().messages[0].text, stopped.text or "Hm."))
        )
        replies.append((log.text, stopped.text, stopped.end, follow_up.text, follow_up.usage))
    assert replies[0] == replies[1]
    assert follow_up.usage.cached_tokens > 0


class Constant:
    """A decoder whose logits never change."""

    def __init__(self, logits):
        self.logits, self.fed = logits, []

    def feed_from_device(self, token):
        self.fed.append(int(token))
        return self.logits


def sampled(logits, settings, count):
    decoder = Constant(logits)
    return decoder, CardSampler(decoder, logits, trace).tokens(logits, Sampler(settings, len(logits)), count)


def test_the_next_step_is_launched_before_a_token_is_read_except_the_first():
    decoder, tokens = sampled(torch.arange(5.0), Settings(), 5)
    assert [len(decoder.fed) for _ in tokens] == [0, 2, 3, 4, 4]


@pytest.mark.parametrize("top_p", [None, 0.9, 0.3])
def test_the_card_draws_what_the_host_does_from_half_precision_logits(top_p):
    logits = (torch.randn(5000, generator=torch.Generator().manual_seed(1)) * 2).bfloat16()
    settings = Settings(temperature=0.8, top_p=top_p, seed=5)
    host = Sampler(settings, 5000)
    assert list(sampled(logits, settings, 60)[1]) == [host.choose(logits.float().numpy()) for _ in range(60)]


@pytest.mark.parametrize("settings", [Settings(), Settings(temperature=1), Settings(top_p=0.5)])
@pytest.mark.parametrize("overflow", [np.nan, np.inf])
def test_an_overflow_is_reported_and_feeds_no_token_outside_the_vocabulary(settings, overflow):
    decoder, tokens = sampled(torch.tensor([0, overflow, 1]), settings, 3)
    with closing(tokens):
        assert list(tokens) == [None] * 3
    assert set(decoder.fed) <= {0, 1, 2}


def test_an_overflow_on_the_card_fails_the_request_and_not_the_next(fast, plain, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(TorchDecoder, "feed_from_device", lambda self, token: self.feed([1]) * np.nan)
        with pytest.raises(LaneError, match="overflowed at fp32"):
            ask_loaded(fast)
    assert ask_loaded(fast).text == ask_loaded(plain).text


def test_a_recurrent_model_gets_a_graph_and_samples_on_the_card(tmp_path, on_card):
    folder = tiny_chat_model(tmp_path, "qwen3_5_text", **OTHERS["qwen3_5_text"], max_position_embeddings=99)
    fast, plain = load_with(folder), load_here(folder, device="cpu")
    for prompt in ("Why?", "Why is the sky blue?"):
        log = ask_loaded(fast, request(prompt))
        assert (log.text, log.of(Note)) == (ask_loaded(plain, request(prompt)).text, [])
    assert log.facts["decoder"] == "generic, CUDA graph"
    assert on_card[-2:] == [12, 12]


def untraced(step):
    return step


def stuck(step):
    """Replays nothing, as a graph that had frozen its inputs would."""
    result = step()
    return lambda: result


def refusing(step):
    raise RuntimeError("operation not permitted when stream is capturing\nmore detail")


@pytest.mark.parametrize(
    ("record", "causes"),
    [
        (stuck, ["a CUDA graph: its logits were off by", "sampling on the card: it drew other tokens"]),
        (refusing, ["a CUDA graph: RuntimeError: operation not permitted when stream is capturing."]),
    ],
)
def test_a_graph_that_is_wrong_or_fails_is_dropped_with_a_note(folder, plain, on_card, record, causes):
    model = load_with(folder, record)
    on_card.clear()
    log = ask_loaded(model)
    assert (log.text, log.facts["decoder"], on_card) == (ask_loaded(plain).text, "torch", [])
    for note, cause in zip(log.of(Note), causes, strict=True):
        assert note.text.startswith(f"This lane runs without {cause}")


@pytest.mark.parametrize(
    ("extra_ms", "decoder", "cause"),
    [
        ((0, 0), "overlap=True", None),
        ((0, 2), "overlap=False", "overlapped kernels: a token took 3.00 ms with it, and 1.00 ms without."),
        ((1, 1), "torch, CUDA graph", "fused kernels: a token took 2.00 ms with it, and 1.00 ms without."),
        (None, "torch, CUDA graph", "fused kernels: ModuleNotFoundError: No module named 'triton'."),
    ],
)
def test_the_fastest_path_that_builds_is_kept(folder, extra_ms, decoder, cause):
    clock, stages = Clock(), Reply()

    def fused(weights, record, overlap):
        class Fused(TorchDecoder):
            name = f"{overlap=}"

            def feed(self, tokens):
                clock.time += extra_ms[overlap] / 1000
                return super().feed(tokens)

        if not extra_ms:
            raise ModuleNotFoundError("No module named 'triton'")
        return Fused(weights, record)

    log = ask_loaded(load_with(folder, untraced, fused, clock, stages.emit))
    assert log.facts["decoder"] == decoder
    assert [note.text for note in log.of(Note)] == [f"This lane runs without {cause}"] * bool(cause)
    assert "trying overlapped kernels" in [each.stage for each in stages.of(Progress)]


def test_a_path_that_leaves_the_gpu_unusable_fails_the_load_within_its_own_stage(folder, monkeypatch):
    def illegal_access(*_):
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    def fused(weights, record, overlap):
        monkeypatch.setattr(TorchDecoder, "feed", illegal_access)
        return TorchDecoder(weights, record)

    stages = Reply()
    with pytest.raises(RuntimeError, match="illegal memory access"):
        load_with(folder, untraced, fused, emit=stages.emit)
    assert stages.of(Progress)[-1].stage == "trying fused kernels"


CRASHING_WORKER = """
import os
from streamrace.local.text import fast_paths, pretrained
from streamrace.local.worker.main import main

fast_paths.TIMING_SLACK = 1e9
pretrained.recorder_for = lambda placement: lambda step: step
pretrained.gpus.generation = lambda device: 8
pretrained._fused_decoder = lambda *_, overlap: os._exit(134)
main()
"""


async def test_a_path_that_kills_the_worker_is_left_out_of_the_next_one(folder, plain, monkeypatch):
    monkeypatch.setattr(client, "module_command", lambda name: [sys.executable, "-P", "-c", CRASHING_WORKER])
    pool = LocalPool()
    [lane] = await pool.lanes([local_spec(folder, device="cpu", precision="fp32")], Conditions())
    try:
        log = await ask(lane)
    finally:
        await pool.close()
    assert (log.text, log.facts["decoder"]) == (ask_loaded(plain).text, "torch, CUDA graph")
    assert "without fused kernels: the model's process had to be restarted" in log.one(Note).text
    assert "exit status 134" in log.one(Note).text


FAULTY_WORKER = """
from streamrace.local.worker import main, messages

def run_job(worker, job):
    if not isinstance(job, messages.Load):
        raise RuntimeError("CUDA error: an illegal memory access")

main.Worker._run_job = run_job
main.main()
"""


async def test_a_fault_in_a_race_restarts_the_worker_without_fast_paths(folder, monkeypatch):
    sent, encode = [], client.encode_line
    monkeypatch.setattr(client, "encode_line", lambda command: sent.append(command.job) or encode(command))
    monkeypatch.setattr(client, "module_command", lambda name: [sys.executable, "-P", "-c", FAULTY_WORKER])
    lane = LocalLane(ModelChoice(str(folder), device="cpu", precision="fp32"))
    with pytest.raises(LaneError, match="illegal memory access"):
        await ask(lane)
    await lane.load(ignore)
    await lane.close()

    monkeypatch.setattr(pretrained, "recorder_for", lambda placement: untraced)
    log = ask_loaded(load_model(sent[2], ignore, 0))
    assert log.facts["decoder"] == "torch"
    assert "without its fast paths" in log.one(Note).text
