"""Settings, templates and the prefix cache, on models loaded in this process."""

import math

import numpy as np
import pytest
import torch
from conversations import LOOKED_UP, ORDER, assistant, chat, user
from local_lanes import REAL_CHAT_MODEL, ScriptedDecoder, ask_loaded, load_here, request
from msgspec.structs import replace
from replies import Reply
from tiny_models import TEMPLATE, tiny_chat_model, tiny_tokenizer
from transformers import AutoModelForCausalLM

from streamrace.local.devices import Placement
from streamrace.local.text.chat import ChatModel, ReplyWriter
from streamrace.local.text.model_cache import CachedModel
from streamrace.local.text.prompt import build_prompt
from streamrace.local.text.reply_parser import ReplyParser
from streamrace.local.text.sampling import Sampler
from streamrace.local.worker.messages import ModelChoice
from streamrace.providers.errors import LaneError
from streamrace.providers.events import Note, Ready, Reasoning, Text, TextWasReasoning, ToolCall
from streamrace.providers.request import Request, Settings, Tool

CONTEXT = 600
TOOL_TEMPLATE = "{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}" + TEMPLATE


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_chat_model(tmp_path_factory.mktemp("chat"), max_position_embeddings=CONTEXT)


@pytest.fixture(scope="module")
def model(folder):
    return load_here(folder, device="cpu", precision="fp32")


def generate(model, **settings):
    return ask_loaded(model, request(**settings))


def test_greedy_text_is_what_generate_gives(model, folder):
    tokenizer, log = tiny_tokenizer(), generate(model, prompt="sky " * 100, system="Be brief.")
    prompt = log.one(Ready).request["prompt"]
    assert prompt == f"<|system|>Be brief.<|end|><|user|>{'sky ' * 100}<|end|><|assistant|>"
    tokens = torch.tensor([tokenizer.encode(prompt)])
    stock = AutoModelForCausalLM.from_pretrained(folder).generate(tokens, max_new_tokens=12, do_sample=False)
    assert log.text == tokenizer.decode(stock[0, tokens.shape[1] :])
    assert log.usage.input_tokens == tokens.shape[1]
    assert log.usage.output_tokens == 12
    assert log.end == "length"


def test_tokens_before_a_lone_closing_tag_count_as_reasoning():
    reply, parser = Reply(), ReplyParser()
    writer = ReplyWriter(reply.emit)
    for token in ("Let", " me", "</think", ">Blue"):
        writer.count(0, None)
        writer.write(parser.feed(token))
    thoughts = [Text("Let", tokens=1), Text(" me", tokens=1)]
    assert reply.events == [*thoughts, TextWasReasoning(), Text("Blue", tokens=2)]
    assert writer.reasoning_tokens == 2


def test_a_seed_repeats_sampling(model):
    first, again, other = (generate(model, temperature=1, seed=seed).text for seed in (1, 1, -2))
    assert first == again != other
    assert generate(model, temperature=1).text != generate(model, temperature=1).text


@pytest.mark.parametrize("settings", [{"temperature": 0}, {"temperature": 1e-300}, {"top_p": 1e-6}])
def test_sampling_narrows_to_greedy(model, settings):
    assert generate(model, **settings).text == generate(model).text


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (Settings(temperature=1, seed=0), [0.1, 0.6, 0.3]),
        (Settings(temperature=0.5, seed=0), [1 / 46, 36 / 46, 9 / 46]),
        (Settings(top_p=0.7, seed=0), [0, 2 / 3, 1 / 3]),
    ],
)
def test_tokens_are_sampled_by_probability(settings, expected):
    sampler, logits = Sampler(settings, 3), np.log([0.1, 0.6, 0.3], dtype=np.float32)
    drawn = torch.tensor([sampler.choose(logits) for _ in range(2000)])
    assert (drawn.bincount(minlength=3) / 2000).tolist() == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("seed", [0, 7, -2, 2**40 + 3])
def test_a_seed_draws_what_torch_would(seed):
    logits = torch.randn(5000, generator=torch.Generator().manual_seed(1)) * 3
    random, ends = torch.Generator().manual_seed(seed % 2**64), logits.softmax(-1).cumsum(-1)
    expected = [int(torch.searchsorted(ends, 1 - torch.rand(1, generator=random))) for _ in range(50)]
    sampler = Sampler(Settings(temperature=1, seed=seed), 5000)
    assert [sampler.choose(logits.numpy()) for _ in range(50)] == expected


def test_a_masked_token_is_never_drawn():
    logits = np.full(2000, -np.inf, np.float32)
    logits[[511, 1024, 1998]] = 0
    for settings in (Settings(temperature=1, seed=0), Settings(top_p=0.999, seed=0)):
        sampler = Sampler(settings, 2000)
        assert {sampler.choose(logits) for _ in range(200)} == {511, 1024, 1998}


def test_a_wide_nucleus_is_not_cut_short():
    sampler = Sampler(Settings(top_p=0.9, seed=0), 1000)
    assert 800 < max(sampler.choose(np.arange(1000) / -1e4) for _ in range(200)) < 900


@pytest.mark.parametrize(
    ("settings", "expected"),
    [(Settings(presence_penalty=1.5), [0, 0, 0, 0]), (Settings(frequency_penalty=1.5), [0, 0, 1, 0])],
)
def test_presence_counts_once_and_frequency_each_time(settings, expected):
    sampler = Sampler(settings, 2)
    assert [sampler.choose(np.array([2.0, 0.0])) for _ in range(4)] == expected


def test_logit_bias_forces_a_token_or_the_end(model):
    [sky] = tiny_tokenizer().encode(" sky")
    assert generate(model, logit_bias={sky: 100}).text == " sky" * 12
    ended = generate(model, logit_bias={0: 100})
    assert ended.text == ""
    assert ended.usage.output_tokens == 0
    assert ended.end == "stop"
    with pytest.raises(LaneError, match="token 99999"):
        generate(model, logit_bias={99999: 1})


def test_ignore_eos_runs_to_the_cap_unless_a_grammar_ends_the_reply(any_decoder):
    log = generate(any_decoder, logit_bias={0: 100}, ignore_eos=True)
    assert (log.text, log.end) == (generate(any_decoder).text, "length")
    assert log.one(Ready).dropped == ()
    log = generate(any_decoder, json_output={"const": 1}, ignore_eos=True)
    assert (log.text, log.end, log.one(Ready).dropped) == ("1", "stop", ("ignore_eos",))


def test_a_stop_string_may_span_tokens(model):
    whole = generate(model, frequency_penalty=2).text
    log = generate(model, frequency_penalty=2, stop=(whole[12:22],))
    assert log.text == whole[:12]
    assert log.end == "stop"


def test_logprobs_come_with_their_text(model):
    texts = generate(model, logprobs=3, max_tokens=3).of(Text)
    assert len(texts) == 3
    for event in texts:
        [chosen] = event.logprobs
        best_token, best_logprob = chosen.alternatives[0]
        assert best_token == event.text
        assert best_logprob == chosen.logprob
        assert len(chosen.alternatives) == 3
        assert 0 < sum(math.exp(logprob) for _, logprob in chosen.alternatives) < 1


@pytest.fixture(params=["int8", "fp32", "generic"])
def any_decoder(request, folder, tmp_path):
    if request.param == "generic":
        return load_here(tiny_chat_model(tmp_path, attention_bias=True), device="cpu")
    return load_here(folder, device="cpu", precision=request.param)


def test_the_longest_shared_prefix_is_reused_and_changes_no_answer(any_decoder):
    def ask(prompt, cache=True):
        return ask_loaded(any_decoder, replace(request(prompt, system=" sky" * 40), cache=cache))

    shared = len(tiny_tokenizer().encode(f"<|system|>{' sky' * 40}<|end|><|user|>"))
    first, other, again = ask("Why?"), ask(" sky" * 300), ask(" sky" * 300)
    assert first.usage.cached_tokens == 0
    assert other.usage.cached_tokens == shared
    assert again.usage.cached_tokens == again.usage.input_tokens - 1
    uncached = ask(" sky" * 300, cache=False)
    assert uncached.usage.cached_tokens == 0
    assert other.text == again.text == uncached.text


def test_with_the_cache_off_only_a_follow_up_reuses_it(any_decoder):
    model = any_decoder
    generate(model)
    first = generate(model)
    assert first.usage.cached_tokens == 0

    follow_up = request("And at night?", chat(request().messages[0].text, first.text))
    second, rerun = ask_loaded(model, follow_up), ask_loaded(model, follow_up)
    assert second.usage.cached_tokens == first.usage.input_tokens + 11
    assert rerun.usage.cached_tokens == 0
    assert rerun.text == second.text

    generate(model, prompt="Why is the sea blue?")
    assert ask_loaded(model, follow_up).usage.cached_tokens == 0


def test_the_context_length_limits_the_prompt_and_the_reply(model):
    with pytest.raises(LaneError, match="703 tokens, and this model's context holds 600") as refusal:
        generate(model, prompt=" sky" * 700)
    assert "Shorten" in refusal.value.failure.advice

    log = generate(model, prompt=" sky" * (CONTEXT - 8))
    assert log.usage.output_tokens == 5
    assert log.end == "length"
    assert "context" in log.one(Note).text


def test_settings_that_the_template_ignores_are_listed(model):
    ready = generate(model, reasoning_effort="low", image_detail="low", seed=3).one(Ready)
    assert set(ready.dropped) == {"reasoning_effort", "image_detail"}
    assert ready.request.keys() == {"prompt", "max_tokens", "seed"}


def test_a_template_that_rejects_a_system_prompt_drops_it():
    template = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}" + TEMPLATE
    prompt = build_prompt(tiny_tokenizer(template), request("Hi", system="Be brief."), 1000)
    assert prompt.text == "<|user|>Hi<|end|><|assistant|>"
    assert prompt.dropped == ("system",)


def test_reasoning_effort_switches_thinking():
    tokenizer = tiny_tokenizer(TEMPLATE + "{% if enable_thinking is false %}<think></think>{% endif %}")
    off, on = (build_prompt(tokenizer, request(reasoning_effort=effort), 1000) for effort in ("none", "low"))
    assert off.text == f"{on.text}<think></think>"
    assert off.dropped == on.dropped == ()


def scripted_reply(text, template=TEMPLATE, **settings):
    tokenizer, log = tiny_tokenizer(template), Reply()
    decoder = ScriptedDecoder(tokenizer.encode(text), len(tokenizer))
    model = ChatModel(decoder, tokenizer, Placement(("cpu",), "fp32"), CONTEXT, {0})
    model.prepare(request(max_tokens=200, **settings), 1, log.emit, lambda: False)()
    return log


def test_characters_that_span_tokens_come_out_whole_with_their_count():
    texts = scripted_reply("é天🌍<|user|> sky").of(Text)
    assert [(each.text, each.tokens) for each in texts] == [("é", 2), ("天", 3), ("🌍", 4), (" sky", 2)]


def test_reasoning_is_separated_from_the_answer():
    log = scripted_reply(" sky is</think> blue", TEMPLATE + "<think>\n")
    assert [each.text for each in log.of(Reasoning)] == ["sky", " is"]
    assert log.text == "blue"
    assert log.usage.reasoning_tokens == 2
    assert sum(each.tokens for each in log.of(Reasoning | Text)) == log.usage.output_tokens


def test_a_tool_call_is_reported_as_one():
    log = scripted_reply(
        '<tool_call>{"name": "sun", "arguments": {"a": 1}}</tool_call>', TOOL_TEMPLATE, tools=(Tool("sun"),)
    )
    assert '"name": "sun"' in log.one(Ready).request["prompt"]
    assert "".join(call.name + call.arguments for call in log.of(ToolCall)) == 'sun{"a": 1}'
    assert log.text == ""
    assert log.end == "tool_call"


@pytest.mark.downloads
def test_the_real_model_answers_and_then_starts_from_the_cache():
    log = generate(
        load_here(REAL_CHAT_MODEL, device="cpu"), prompt="What is the capital of France?", max_tokens=60
    )
    assert "Paris" in log.text
    assert log.one(Ready).label == "cpu int8"
    assert log.end == "stop"
    assert CachedModel(ModelChoice(REAL_CHAT_MODEL)).load()


@pytest.mark.downloads
def test_the_real_model_reads_tool_results_and_caches_them():
    model = load_here(REAL_CHAT_MODEL, device="cpu")
    settings = Settings(system="Be brief.", tools=(ORDER,), max_tokens=30)
    later = (*LOOKED_UP, assistant("I found both."), user("Which city is B2 in?"))
    first, second, uncached = (
        ask_loaded(model, Request(settings=settings, messages=messages, cache=cache))
        for messages, cache in ((LOOKED_UP, True), (later, True), (later, False))
    )
    assert "Oslo" in second.text
    assert second.text == uncached.text
    assert first.usage.input_tokens <= second.usage.cached_tokens < second.usage.input_tokens
