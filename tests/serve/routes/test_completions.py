"""Text completions on the real 135M model, through the official client."""

from functools import partial
from itertools import accumulate

import pytest
from local_lanes import REAL_CHAT_MODEL
from serving import legacy_completions, refusal

pytestmark = [pytest.mark.downloads, legacy_completions]

PROMPT, PROMPT_IDS = "The capital of France is", [504, 3575, 282, 4649, 314]


@pytest.fixture(scope="module")
def complete(real):
    return partial(real.client.completions.create, model=REAL_CHAT_MODEL, prompt=PROMPT, max_tokens=4)


@pytest.fixture(scope="module")
def plain(complete):
    return complete().choices[0].text


def test_a_prompt_is_continued_with_no_template(complete, plain):
    assert plain.startswith(" Paris")
    *chunks, last = complete(stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].text for chunk in chunks) == plain
    assert chunks[-1].choices[0].finish_reason == "length"
    assert last.usage.prompt_tokens == 5
    assert last.usage.completion_tokens == 4


def test_a_prompt_may_be_token_ids(complete, plain):
    assert complete(prompt=PROMPT_IDS).choices[0].text == plain
    assert complete(prompt=[PROMPT_IDS], echo=True).choices[0].text == PROMPT + plain
    assert refusal(complete, prompt=[999_999])["param"] == "prompt"


def test_several_prompts_each_get_n_choices(complete):
    reply = complete(prompt=[PROMPT, "One, two,"], n=2, max_tokens=1)
    assert [each.index for each in reply.choices] == [0, 1, 2, 3]
    assert [each.text for each in reply.choices] == [" Paris", " Paris", " three", " three"]
    assert reply.usage.prompt_tokens == 5 + 4
    assert reply.usage.completion_tokens == 4


@pytest.mark.parametrize(
    "fields", [{"temperature": 2, "seed": 1}, {"stop": "is"}, {"logit_bias": {7042: -100}}, {"max_tokens": 2}]
)
def test_sampling_fields_apply_here_too(complete, plain, fields):
    assert complete(**fields).choices[0].text != plain


def test_echo_scores_a_prompt_as_generating_it_would(complete, plain):
    generated = complete(logprobs=5).choices[0].logprobs
    assert "".join(generated.tokens) == plain
    assert {len(best) for best in generated.top_logprobs} == {5}

    scored = complete(prompt=PROMPT + plain, echo=True, logprobs=0, max_tokens=0)
    choice, table = scored.choices[0], scored.choices[0].logprobs
    assert choice.text == PROMPT + plain
    assert "".join(table.tokens) == PROMPT + plain
    assert table.text_offset == [0, *accumulate(map(len, table.tokens[:-1]))]
    assert table.token_logprobs[0] is None
    assert table.token_logprobs[5:] == pytest.approx(generated.token_logprobs, abs=0.05)
    assert scored.usage.completion_tokens == 0
