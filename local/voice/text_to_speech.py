"""Text to speech with a Piper voice."""

from collections.abc import Iterator
from pathlib import Path

import onnxruntime
from piper import PiperConfig, PiperVoice

from ...providers.events import Audio
from ..hub import read_json


class Voice:
    def __init__(self, model: Path, threads: int) -> None:
        self.model, self.threads = model, threads
        # Piper's own loader would use every core, and keep them spinning between clauses.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._piper = PiperVoice(session, PiperConfig.from_dict(read_json(Path(f"{model}.json"))))

    def synthesize(self, text: str) -> Iterator[Audio]:
        for sentence in self._piper.synthesize(text):
            yield Audio(sentence.audio_int16_bytes, sentence.sample_rate, tokens=0)
