"""A pipeline's Whisper model and Piper voice. They never run at the same time, so they share a worker."""

import torch

from ...providers.events import Facts, Heard, Progress
from ...providers.lane import Emit, now
from .. import gpus
from ..devices import Placement, candidate_devices, loading_in_turn, thread_budget
from ..hub import find_model, find_voice
from ..worker.messages import (
    WHISPER_SAMPLE_RATE,
    LoadSpeech,
    ModelChoice,
    PrepareSpeech,
    Synthesize,
    Transcribe,
)
from .speech_to_text import Whisper
from .text_to_speech import Voice


class SpeechModels:
    def __init__(self, job: LoadSpeech, emit: Emit) -> None:
        device = candidate_devices(job.choice.device)[0]
        voice = find_voice(job.choice.voice, emit)
        files = find_model(ModelChoice(job.choice.whisper), emit)
        files.fetch_weights(emit)
        emit(now(), Progress("loading"))
        torch.set_num_threads(thread_budget(job.shares.transcription))
        self._placement = Placement((device,), gpus.float_precision(device))
        with loading_in_turn(device):
            gpus.use(device)
            self._whisper = Whisper(job.choice.whisper, files.folder, self._placement, job.choice.language)
        self._voice = Voice(voice, thread_budget(job.shares.synthesis))
        emit(now(), Progress("warming up"))
        # Any audio will do for a warm-up, so its sample rate does not matter.
        self._whisper.transcribe(next(self._voice.synthesize("Hello there.")).pcm[: WHISPER_SAMPLE_RATE * 2])

    def run(self, job: PrepareSpeech | Transcribe | Synthesize, emit: Emit) -> None:
        if isinstance(job, Transcribe):
            transcript = self._whisper.transcribe(job.pcm)
            emit(now(), Heard(transcript))
        elif isinstance(job, Synthesize):
            for audio in self._voice.synthesize(job.text):
                emit(now(), audio)
        else:
            whisper_threads, voice_threads = map(thread_budget, job.shares)
            torch.set_num_threads(whisper_threads)
            if voice_threads != self._voice.threads:
                self._voice = Voice(self._voice.model, voice_threads)
                list(self._voice.synthesize("Hello there."))
            emit(now(), Facts({"whisper_device": self._placement.label, "voice_threads": voice_threads}))
