"""The rewriting that every lane shares. `protocols/test_conversations.py` has what each one then sends."""

import pytest
from conversations import AWKWARD, FIRST, LOOKED_UP, SECOND, assistant, chat, result, user
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from replies import race

from streamrace.providers.conversation import FILLER, NO_RESULT, fit_conversation
from streamrace.providers.errors import LaneError
from streamrace.providers.events import Ready
from streamrace.providers.request import Attachment, CalledTool, Message, Request, Settings

EVERYTHING = ("tool_messages", "late_system", "speaker_names")
IMAGE = Attachment("a.png", "image/png", b"PNG")


def fitted(*messages, supported=EVERYTHING, model="", **fields):
    return fit_conversation(Request(messages=messages, **fields), supported, model)[0].messages


def spoken(messages):
    return [(each.role, each.text) for each in messages]


def test_a_tidy_conversation_changes_only_in_its_ids():
    request, notes = fit_conversation(Request(messages=LOOKED_UP), EVERYTHING)
    assert spoken(request.messages) == spoken(LOOKED_UP)
    assert [call.id for call in request.messages[1].calls] == ["call00000", "call00001"]
    assert [each.call_id for each in request.messages[2:]] == ["call00000", "call00001"]
    assert notes == ()


def test_an_awkward_one_is_put_in_order():
    request, notes = fit_conversation(Request(messages=AWKWARD), ("tool_messages",))
    assert spoken(request.messages) == [
        ("user", FILLER),
        ("assistant", "Welcome to the shop."),
        ("user", "Hello.\n\nWhere are A1 and B2?"),
        ("assistant", "Let me look."),
        ("tool", "A1 is in Lisbon"),
        ("tool", "B2 is in Oslo"),
        ("user", "<system>\nShe is a member.\n</system>\n\nAre you there?"),
        ("assistant", FILLER),
        ("user", "Try A1 again."),
        ("assistant", ""),
        ("tool", "(empty)"),
        ("assistant", ""),
        ("tool", NO_RESULT),
        ("user", "Which city has A1?"),
    ]
    assert ["no result" in notes[0], "system message" in notes[1]] == [True, True]


def test_opening_system_messages_join_the_system_prompt():
    asked = Request(
        settings=Settings(system="Be brief."), messages=(Message("system", "Be kind."), user("Hi"))
    )
    request, notes = fit_conversation(asked, ())
    assert (request.settings.system, request.messages, notes) == ("Be brief.\n\nBe kind.", (user("Hi"),), ())


def test_files_join_the_first_message_and_an_empty_reply_is_filled():
    request, _ = fit_conversation(Request(chat("Look.", "", "And?"), attachments=(IMAGE,)), ())
    assert request.messages == (user("Look.", attachments=(IMAGE,)), assistant(FILLER), user("And?"))
    assert request.files == (IMAGE,)


def test_results_with_no_ids_go_to_the_calls_by_name():
    calls = assistant("", CalledTool("", "lap", {}), CalledTool("", "pit", {}))
    messages = fitted(user("Go."), calls, Message("tool", "Box", name="pit"), Message("tool", "1:32"))
    assert [(each.name, each.text) for each in messages[2:]] == [("lap", "1:32"), ("pit", "Box")]


def test_a_result_without_its_call_becomes_text():
    messages = fitted(user("Go."), assistant("Done."), result(FIRST, "Late"))
    assert messages[-1] == user("<tool_response>\nLate\n</tool_response>")


def test_a_file_in_a_result_follows_all_the_results():
    messages = fitted(*LOOKED_UP[:2], replace(LOOKED_UP[2], attachments=(IMAGE,)), LOOKED_UP[3])
    assert [(each.role, each.attachments) for each in messages[2:]] == [
        ("tool", ()),
        ("tool", ()),
        ("user", (IMAGE,)),
    ]


def test_a_file_in_a_reply_is_refused():
    with pytest.raises(LaneError, match=r"a\.png is in a message of the assistant's"):
        fitted(user("Draw."), Message("assistant", "", (IMAGE,)), user("Again."))


def test_the_models_name_brings_its_own_rules():
    messages = (*LOOKED_UP, Message("system", "Be brief."))
    assert [each.role for each in fitted(*messages)[-2:]] == ["tool", "system"]
    assert [each.role for each in fitted(*messages, model="Devstral-2")[-3:]] == ["tool", "assistant", "user"]
    assert fitted(*messages, model="moonshotai/Kimi-K2")[3].call_id == "functions.order:1"


def test_a_verbatim_request_is_left_alone():
    assert fitted(*AWKWARD, model="gpt-oss", verbatim=True) == AWKWARD


@pytest.mark.parametrize("supported", [EVERYTHING, ("tool_messages",), ()])
def test_a_conversation_keeps_its_form_as_it_grows(supported):
    """Otherwise no prompt cache would match the turn before."""
    whole = fitted(*AWKWARD, supported=supported)
    for at in (at for at, each in enumerate(AWKWARD) if at and each.role == "assistant"):
        earlier = fitted(*AWKWARD[:at], supported=supported)
        assert whole[: len(earlier)] == earlier


ANY_MESSAGE = st.one_of(
    st.builds(Message, st.sampled_from(["user", "system"]), st.just(""), name=st.sampled_from(["", "Ann"])),
    st.lists(st.sampled_from([FIRST, SECOND]), max_size=3).map(lambda calls: assistant("", *calls)),
    st.sampled_from([result(FIRST, ""), result(SECOND, ""), Message("tool", "")]),
)


@given(st.lists(st.tuples(ANY_MESSAGE, st.booleans()), min_size=2), st.sets(st.sampled_from(EVERYTHING)))
def test_any_conversation_comes_out_whole_and_well_formed(drawn, supported):
    recorded = [replace(each, text=f"[{n}]" if speaks else "") for n, (each, speaks) in enumerate(drawn)]
    request, _ = fit_conversation(Request(messages=tuple(recorded)), supported)
    messages = request.messages
    sent = "".join([request.settings.system or "", *(each.text for each in messages)])
    assert all(sent.count(each.text) == 1 for each in recorded if each.text)
    assert messages[0].role == "user"
    assert set(request.extras()) <= supported
    assert len(messages) == 1 or all(each.text.strip() or each.calls for each in messages)
    ids = [call.id for each in messages for call in each.calls]
    assert len(set(ids)) == len(ids)
    assert [each.call_id for each in messages if each.role == "tool"] == ids
    for at, each in enumerate(messages, 1):
        assert [after.call_id for after in messages[at : at + len(each.calls)]] == [c.id for c in each.calls]


async def test_a_simulated_lane_takes_any_conversation_and_counts_all_of_it():
    settings = Settings(max_tokens=1)
    whole, last = [
        await race("fake:fast", Request(settings=settings, messages=each)) for each in (AWKWARD, AWKWARD[-1:])
    ]
    assert (whole.failure, whole.one(Ready).dropped) == (None, ())
    assert whole.one(Ready).request["prompt"] == "Which city has A1?"
    assert whole.usage.input_tokens > 10 * last.usage.input_tokens
    assert whole.usage.cached_tokens is None
