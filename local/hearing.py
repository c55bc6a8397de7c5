"""Speech to text with Whisper."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from ..providers.errors import LaneError
from ..providers.events import Failure
from ..providers.pcm import FULL_SCALE
from .devices import Placement
from .generic import load_pretrained
from .messages import HEARING_RATE

WINDOW_S = 30
# Well above the fastest speech, so a transcript that gets here is going round in circles.
MOST_TOKENS_PER_S = 14
_CUT_WITHIN_S, _CUT_STEP_S = 5, 0.1


class Whisper:
    def __init__(self, name: str, folder: Path, placement: Placement) -> None:
        if transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type != "whisper":
            advice = "Set whisper to one such as openai/whisper-base."
            raise LaneError(Failure(f"{name} is not a Whisper model.", advice))
        self._model = load_pretrained(transformers.AutoModelForSpeechSeq2Seq, folder, placement, False)
        self._processor: Any = transformers.AutoProcessor.from_pretrained(folder)

    @torch.inference_mode()
    def transcribe(self, pcm: bytes) -> str:
        samples = np.frombuffer(pcm, "<i2").astype(np.float32) / FULL_SCALE
        return " ".join(filter(None, map(self._transcribe_window, windows(samples))))

    def _transcribe_window(self, samples: np.ndarray) -> str:
        model, seconds = self._model, len(samples) / HEARING_RATE
        # Padded to a whole window. A shorter one is twice as quick, but makes Whisper repeat itself.
        features = self._processor(samples, sampling_rate=HEARING_RATE, return_tensors="pt").input_features
        # Left to itself, `generate` would encode it twice, first to find the language.
        heard = model.get_encoder()(features.to(model.device, model.dtype))
        tokens = model.generate(
            encoder_outputs=heard, max_new_tokens=round((seconds + 1) * MOST_TOKENS_PER_S)
        )
        return self._processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()


def windows(samples: np.ndarray) -> list[np.ndarray]:
    """A long recording is cut where it is quietest, which is seldom inside a word."""
    whole, step = WINDOW_S * HEARING_RATE, round(_CUT_STEP_S * HEARING_RATE)
    if len(samples) <= whole:
        return [samples]
    start = whole - _CUT_WITHIN_S * HEARING_RATE
    cut = start + int(np.abs(samples[start:whole]).reshape(-1, step).sum(axis=1).argmin()) * step + step // 2
    return [samples[:cut], *windows(samples[cut:])]
