"""Embeddings from a real model, through the official client."""

import base64
import math
import struct
from functools import partial

import pytest
from serving import refusal

pytestmark = pytest.mark.downloads

CAT, CAT_IDS = "A cat sleeps.", [101, 1037, 4937, 25126, 1012, 102]


@pytest.fixture(scope="module")
def embed(real):
    return partial(real.client.embeddings.create, model="all-MiniLM-L6-v2", input=CAT)


def dot(one, other):
    return sum(a * b for a, b in zip(one, other, strict=True))


def test_each_text_gets_its_own_vector_in_order(embed):
    reply = embed(input=[CAT, "A kitten naps.", "Tax is due."])
    cat, kitten, tax = (entry.embedding for entry in reply.data)
    assert [entry.index for entry in reply.data] == [0, 1, 2]
    assert dot(cat, kitten) > dot(cat, tax) + 0.3
    assert cat == embed().data[0].embedding


def test_token_ids_give_what_their_text_gives(embed):
    text = embed()
    assert text.usage.prompt_tokens == len(CAT_IDS)
    assert text.usage.total_tokens == len(CAT_IDS)
    assert embed(input=CAT_IDS).data == text.data
    assert embed(input=[CAT_IDS, CAT_IDS]).usage.prompt_tokens == 2 * len(CAT_IDS)


def test_base64_holds_the_same_floats(embed):
    packed, listed = (embed(encoding_format=form).data[0].embedding for form in ("base64", "float"))
    assert list(struct.unpack("<384f", base64.b64decode(packed))) == listed


def test_dimensions_keep_the_first_at_unit_length(embed):
    head = embed().data[0].embedding[:16]
    assert embed(dimensions=16).data[0].embedding == pytest.approx(
        [x / math.hypot(*head) for x in head], abs=1e-5
    )


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"dimensions": 385}, "dimensions"),
        ({"input": "word " * 300}, "input"),
        ({"input": [999_999]}, "input"),
        ({"model": "SmolLM2-135M"}, "model"),
    ],
)
def test_what_the_model_cannot_do_is_refused_by_name(embed, fields, param):
    assert refusal(embed, **fields)["param"] == param
