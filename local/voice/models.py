"""A pipeline's Whisper model and Piper voice. They never run at the same time, so they share a worker."""

import torch
from msgspec.structs import replace

from ...providers.events import Facts, Progress
from ...providers.lane import Emit, now
from .. import gpus
from ..devices import Placement, candidate_devices, loading_in_turn, thread_budget
from ..hub import find_model, find_voice
from ..worker.messages import WHISPER_SAMPLE_RATE, CpuShare, LoadSpeech, ModelChoice
from .speech_to_text import Whisper
from .text_to_speech import Voice


class SpeechModels:
    def __init__(self, job: LoadSpeech, emit: Emit) -> None:
        device = candidate_devices(job.choice.device)[0]
        voice = find_voice(job.choice.voice, emit)
        files = find_model(ModelChoice(job.choice.whisper), emit)
        files.fetch_weights(emit)
        emit(now(), Progress("loading"))
        _give_whisper_threads(job.share)
        self._placement = Placement((device,), gpus.float_precision(device))
        with loading_in_turn(device):
            gpus.use(device)
            self.whisper = Whisper(job.choice.whisper, files.folder, self._placement, job.choice.language)
        self.voice = Voice(voice, thread_budget(job.share))
        emit(now(), Progress("warming up"))
        # Any audio will do for a warm-up, so its sample rate does not matter.
        self.whisper.transcribe(next(self.voice.synthesize("Hello there.")).pcm[: WHISPER_SAMPLE_RATE * 2])

    def prepare(self, share: CpuShare, emit: Emit) -> None:
        _give_whisper_threads(share)
        if (threads := thread_budget(share)) != self.voice.threads:
            self.voice = Voice(self.voice.model, threads)
            list(self.voice.synthesize("Hello there."))
        emit(now(), Facts({"whisper_device": self._placement.label, "voice_threads": threads}))


def _give_whisper_threads(share: CpuShare) -> None:
    # Nothing else in its lane runs meanwhile.
    torch.set_num_threads(thread_budget(replace(share, halved=False)))
