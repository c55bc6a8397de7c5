import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from replies import amazon_frame, cut_at

from streamrace.common.limits import MAX_EVENT_BYTES, MAX_JSON_DEPTH
from streamrace.providers.errors import LaneError
from streamrace.providers.protocols.base.json_fields import as_audio, decode_json
from streamrace.providers.protocols.framing.aws_eventstream import EventStreamDecoder
from streamrace.providers.protocols.framing.json_array import JsonObjectDecoder
from streamrace.providers.protocols.framing.sse import SseDecoder


def decode(decoder_type, pieces):
    decoder = decoder_type()
    return [item for piece in pieces for item in decoder.feed(piece)]


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        (b"data: a\n\ndata: b\n\n", [("message", "a"), ("message", "b")]),
        (b"data: a\r\ndata: b\r\n\r\n", [("message", "a\nb")]),
        (b"data: a\r\rdata: b\r\r", [("message", "a"), ("message", "b")]),
        (b"data:a\n\ndata:  b\n\n", [("message", "a"), ("message", " b")]),
        (b"data\n\ndata\ndata\n\n", [("message", ""), ("message", "\n")]),
        (b": note\nid: 1\nretry: 5\nDATA: no\nother: x\n\n", []),
        (b"event: lap\ndata: 1\n\ndata: 2\n\n", [("lap", "1"), ("message", "2")]),
        (b"event: lost\n\ndata: 1\n\n", [("message", "1")]),
        (b"\xef\xbb\xbfdata: a\n\n\xef\xbb\xbfdata: b\n\n", [("message", "a")]),
        (b"data: never finished\n", []),
        (b"data: \xff\n\n", [("message", "\ufffd")]),
        ("data: 一\u2028二\x0b\x0c\x85🏁\n\n".encode(), [("message", "一\u2028二\x0b\x0c\x85🏁")]),
    ],
)
def test_server_sent_events_follow_the_whatwg_rules_at_every_split(stream, expected):
    for cut in range(len(stream)):
        assert decode(SseDecoder, cut_at(stream, [cut])) == expected
    assert decode(SseDecoder, cut_at(stream, range(len(stream)))) == expected


AWKWARD = st.text('a"\\{}[],é\n', max_size=6)
OBJECT = st.dictionaries(AWKWARD, AWKWARD | st.dictionaries(AWKWARD, AWKWARD, max_size=2), max_size=3)


@given(st.lists(OBJECT, max_size=3), st.lists(st.integers(0, 200)))
def test_an_array_yields_its_objects_however_it_is_split(objects, cuts):
    body = json.dumps(objects, indent=1, ensure_ascii=False).encode()
    assert [json.loads(text) for text in decode(JsonObjectDecoder, cut_at(body, cuts))] == objects


def test_an_object_is_yielded_before_the_array_goes_on():
    assert decode(JsonObjectDecoder, [b'[{"a": "}"}']) == ['{"a": "}"}']


def test_amazon_headers_of_every_type_are_stepped_over():
    sizes = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
    others = b"".join(b"\x01n" + bytes([kind]) + b"\x07" * size for kind, size in sizes.items())
    frame = amazon_frame({"kept": "yes"}, b"{}", raw_headers=others + b"\x01b\x06\x00\x02hi")
    assert decode(EventStreamDecoder, [frame]) == [({"kept": "yes"}, "{}")]


def test_a_flipped_bit_anywhere_in_an_amazon_frame_is_caught():
    frame = amazon_frame({"a": "b"}, b'{"text": "x"}')
    for position in range(len(frame)):
        damaged = bytearray(frame)
        damaged[position] ^= 1
        with pytest.raises(LaneError):
            decode(EventStreamDecoder, [bytes(damaged)])


@pytest.mark.parametrize("headers", [b"\x05ab", b"\x01a\x63", b"\x01a\x07\xff\xffx"])
def test_bad_amazon_headers_are_refused(headers):
    with pytest.raises(LaneError, match="header"):
        decode(EventStreamDecoder, [amazon_frame({}, b"", raw_headers=headers)])


@pytest.mark.parametrize(
    ("decoder", "frame"),
    [
        (SseDecoder, lambda text: b"data: " + text + b"\n\n"),
        (JsonObjectDecoder, lambda text: b'{"a": "' + text + b'"}'),
        (EventStreamDecoder, lambda text: amazon_frame({}, text)),
    ],
)
def test_a_large_event_is_read_in_small_pieces_and_one_past_the_limit_is_refused(decoder, frame):
    large = frame(b"x" * 1_000_000)
    assert len(decode(decoder, cut_at(large, range(0, len(large), 20)))) == 1
    too_large = frame(b"x" * (MAX_EVENT_BYTES + 1))
    for cuts in ([], range(0, len(too_large), 65_536)):
        with pytest.raises(LaneError, match="over the limit of 16 MB"):
            decode(decoder, cut_at(too_large, cuts))


def test_many_lines_cannot_make_an_event_past_the_limit():
    with pytest.raises(LaneError, match="over the limit"):
        decode(SseDecoder, [b"data: " + b"x" * 1_000_000 + b"\n"] * 17)


def test_nesting_is_limited_but_brackets_in_strings_do_not_count():
    assert decode_json("[" * MAX_JSON_DEPTH + "]" * MAX_JSON_DEPTH)
    assert decode_json(json.dumps(['\\"' + "[{" * 500, *[[]] * 500]))
    for depth in (MAX_JSON_DEPTH + 1, 100_000):
        with pytest.raises(LaneError, match="nested more than 100"):
            decode_json("[" * depth + "]" * depth)


def test_audio_may_be_wrapped_in_lines_but_must_be_base64():
    assert as_audio("AA\r\nE=\n") == b"\0\1"
    with pytest.raises(LaneError, match="not base64"):
        as_audio("AA?E=")
