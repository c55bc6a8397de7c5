import asyncio
import re
from difflib import SequenceMatcher

import pytest
from conversations import LOOKED_UP, assistant, chat, user
from local_lanes import REAL_CHAT_MODEL
from replies import ignore, one_round, open_lane
from scripted import trace_of
from voice_server import RATE, recording, tone

from streamrace.common.extras import installed
from streamrace.local.pool import LocalPool
from streamrace.local.voice.client import SpeechWorker
from streamrace.local.voice.lane import END_SILENCE_S, VoicePipeline
from streamrace.local.voice.sample_question import spoken_question
from streamrace.local.worker.messages import WHISPER_SAMPLE_RATE, SpeechChoice
from streamrace.providers.audio.user_speech import decoded
from streamrace.providers.errors import LaneError
from streamrace.providers.events import (
    Attempt,
    Audio,
    End,
    Failure,
    Heard,
    Note,
    Ready,
    Retrying,
    Sent,
    Spoke,
    Text,
    TextWasReasoning,
)
from streamrace.providers.lane import Conditions, now
from streamrace.providers.request import Request, Settings, asking
from streamrace.providers.resolve.lanes import resolve_lanes
from streamrace.providers.spec import LaneEntry
from streamrace.race.metrics.definitions import first_audio_ms, retry_wait_ms

pytestmark = pytest.mark.skipif(not installed("local", "voice"), reason="needs the local and voice extras")
SPOKEN = Request(attachments=(recording(tone(0.2) + bytes(9600)),))


class ScriptedSpeech(SpeechWorker):
    def __init__(self, words="Why?", **conditions):
        super().__init__(SpeechChoice("whisper", "voice"))
        self.conditions, self.words, self.said = Conditions(**conditions), words, []
        self.has_spoken = asyncio.Event()

    async def load(self, emit):
        pass

    prepare = load

    async def transcribe(self, pcm, emit):
        emit(now(), Heard(self.words))
        return self.words

    async def synthesize(self, text, emit):
        self.said.append(text)
        emit(now(), Audio(tone(0.1), RATE, tokens=0))
        self.has_spoken.set()


class ScriptedText:
    """A text lane whose steps are each an event to emit, a failure to raise or something to await."""

    def __init__(self, *steps):
        self.steps, self.requests = steps, []

    async def load(self, emit):
        pass

    async def prepare(self, request, emit):
        self.requests.append(request)
        emit(now(), Ready())

        async def launch():
            for step in (Attempt(), Sent(), *self.steps, End()):
                if isinstance(step, Failure):
                    raise LaneError(step)
                await step() if callable(step) else emit(now(), step)

        return launch


def traced(reply):
    return trace_of(zip(reply.times, reply.events, strict=True))


@pytest.mark.parametrize("paced", [False, True])
async def test_it_speaks_before_the_text_is_whole_and_its_stages_add_up(paced):
    speech = ScriptedSpeech(paced=paced)
    text = ScriptedText(Text("Air scatters. "), speech.has_spoken.wait, Text("Blue most"))
    reply = await asyncio.wait_for(one_round(VoicePipeline(text, speech), SPOKEN), 30)
    trace = traced(reply)
    assert speech.said == ["Air scatters.", "Blue most"]
    assert text.requests[-1] == Request(messages=(user("Why?"),))
    assert list(trace.stages) == (["pause"] if paced else []) + ["hear", "write", "speak"]
    assert sum(trace.stages.values()) == pytest.approx(first_audio_ms(trace))
    for kind in ("Ready", "Attempt", "Sent", "End"):
        assert reply.kinds.count(kind) == 1, kind
    assert reply.kinds[-2:] == ["Audio", "End"]
    assert trace.sent_at - reply.times_of(Spoke)[0] == pytest.approx(0.2 if paced else 0, abs=0.002)
    if paced:
        assert trace.stages["pause"] > END_SILENCE_S * 990


@pytest.mark.parametrize("too_late", [False, True])
async def test_text_that_proves_to_be_reasoning_is_left_unsaid_if_there_is_time(too_late):
    speech = ScriptedSpeech()
    wait = [speech.has_spoken.wait] if too_late else []
    text = ScriptedText(Text("Let me see. It is"), *wait, TextWasReasoning(), Text("Blue."))
    reply = await one_round(VoicePipeline(text, speech), SPOKEN)
    assert speech.said == (["Let me see.", "Blue."] if too_late else ["Blue."])
    assert (traced(reply).reasoning, traced(reply).text) == ("Let me see. It is", "Blue.")
    assert any("first audio is reasoning" in note.text for note in reply.of(Note)) == too_late


async def test_a_retry_of_the_text_lane_is_reported_separately():
    steps = Retrying("HTTP 429", 0.1), lambda: asyncio.sleep(0.1), Attempt(), Sent(), Text("Yes.")
    trace = traced(await one_round(VoicePipeline(ScriptedText(*steps), ScriptedSpeech()), SPOKEN))
    assert retry_wait_ms(trace) > 99
    assert trace.sent_at >= trace.attempts[1]
    assert sum(trace.stages.values()) == pytest.approx(first_audio_ms(trace), abs=1)


async def test_a_follow_up_knows_what_was_said():
    speech, text = ScriptedSpeech(), ScriptedText(Text("Air."))
    await one_round(VoicePipeline(text, speech), SPOKEN)
    follow_up = Request(chat("", "Air.", "And at night?"), attachments=SPOKEN.attachments)
    reply = await one_round(VoicePipeline(text, speech), follow_up)
    assert text.requests[-1] == Request(messages=(user("Why?"), assistant("Air."), user("And at night?")))
    assert not reply.of(Heard)


async def test_a_recorded_conversation_reaches_the_text_lane_with_its_speech_written_out():
    text = ScriptedText(Text("In Lisbon."))
    recorded = (user("", attachments=SPOKEN.attachments), *LOOKED_UP[1:])
    pipeline = VoicePipeline(text, ScriptedSpeech(LOOKED_UP[0].text))
    reply = await one_round(pipeline, Request(messages=recorded, cache=True))
    assert text.requests == [Request(messages=LOOKED_UP, cache=True)]
    assert reply.of(Audio)
    assert not reply.of(Heard)


async def test_a_failure_keeps_what_was_spoken():
    speech = ScriptedSpeech()
    text = ScriptedText(Text("Air scatters. And"), speech.has_spoken.wait, Failure("Overloaded."))
    reply = await one_round(VoicePipeline(text, speech), SPOKEN)
    assert reply.failure.message == "Overloaded."
    assert len(reply.of(Audio)) == 1
    assert reply.of(End) == []
    reply = await one_round(VoicePipeline(text, ScriptedSpeech("...")), SPOKEN)
    assert "heard no words" in reply.failure.message


async def test_a_hosted_lane_is_warmed_only_before_the_start(server):
    text = open_lane(f"openai:n3@{server.url}")
    reply = await one_round(VoicePipeline(text, ScriptedSpeech()), SPOKEN)
    await text.close()
    assert reply.failure is None
    assert [request.method for request in server.everything] == ["GET", "POST"]
    assert server.requests[0].body["messages"] == [{"role": "user", "content": "Why?"}]


def test_a_long_recording_is_cut_where_it_is_quiet():
    import numpy as np

    from streamrace.local.voice.speech_to_text import split_windows

    samples = np.ones(70 * WHISPER_SAMPLE_RATE)
    samples[27 * WHISPER_SAMPLE_RATE : round(27.1 * WHISPER_SAMPLE_RATE)] = 0
    lengths = [len(window) / WHISPER_SAMPLE_RATE for window in split_windows(samples)]
    assert lengths[0] == pytest.approx(27.05)
    assert sum(lengths) == pytest.approx(70)
    assert max(lengths) <= 30


def test_an_empty_or_repeating_transcript_is_retried():
    from streamrace.local.voice.speech_to_text import needs_retry

    assert needs_retry([])
    assert needs_retry([1, 2, 3, 1, 2, 3])
    assert not needs_retry([1])
    assert not needs_retry([1, 2, 3, 1, 4])


def test_an_unknown_voice_is_named():
    from streamrace.local.hub import find_voice

    with pytest.raises(LaneError, match="no Piper voice marin"):
        find_voice("marin", ignore)


def words_of(text):
    return re.findall(r"\w+", text.lower())


@pytest.mark.downloads
async def test_the_real_pipeline_answers_a_spoken_question_aloud():
    pool = LocalPool()
    try:
        [text] = await pool.lanes(resolve_lanes([LaneEntry(f"voice:local:{REAL_CHAT_MODEL}")]), Conditions())
        [speech] = pool.speech_workers
        asked = Request(asking(""), Settings(max_tokens=30, temperature=0), attachments=(spoken_question(),))
        reply = await one_round(VoicePipeline(text, speech), asked)
        assert reply.failure is None
        trace = traced(reply)
        sound = decoded(recording(trace.speech.pcm, trace.speech.rate), WHISPER_SAMPLE_RATE)
        heard_back = await speech.transcribe(sound.pcm, ignore)
    finally:
        await pool.close()
    assert words_of(trace.heard) == words_of("Can you explain why the sky is blue?")
    assert "sky" in words_of(reply.text)
    assert len(words_of(reply.text)) >= 15
    # Piper never says a thing the same way twice, and the smallest Whisper mishears some of it.
    assert SequenceMatcher(None, words_of(reply.text), words_of(heard_back)).ratio() >= 0.7, heard_back
