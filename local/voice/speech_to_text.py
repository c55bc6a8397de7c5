"""Speech to text with Whisper, which would otherwise spend most of a short turn on padding it to 30 s."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn.functional import gelu

from ...providers.audio.pcm import FULL_SCALE
from ...providers.errors import LaneError
from ...providers.events import Failure
from ..decoders.huggingface import CACHE_NAMES, load_pretrained
from ..devices import Placement
from ..worker.messages import HEARING_RATE

WINDOW_S = 30
WHOLE_PADDING_S = 1
THINNING = 11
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
        most = round((len(samples) / HEARING_RATE + 1) * MOST_TOKENS_PER_S)
        tokens = self._decode(self._encode(samples, THINNING), most)
        if is_doubtful(tokens):
            tokens = self._decode(self._encode(samples, thinning=1), most)
        return self._processor.tokenizer.decode(tokens, skip_special_tokens=True).strip()

    def _encode(self, samples: np.ndarray, thinning: int) -> Tensor:
        """Cutting the padding off makes Whisper repeat itself, so it is thinned instead.

        Each position that is kept stands for those after it, and attention weighs it by their number.
        """
        model, encoder = self._model, self._model.model.encoder
        features = self._processor(samples, sampling_rate=HEARING_RATE, return_tensors="pt").input_features
        states = gelu(encoder.conv2(gelu(encoder.conv1(features.to(model.device, model.dtype)))))
        states = states.transpose(1, 2) + encoder.embed_positions.weight
        positions = states.shape[1]
        whole = min(round((len(samples) / HEARING_RATE + WHOLE_PADDING_S) / WINDOW_S * positions), positions)
        edges = torch.tensor(
            [*range(whole), *range(whole, positions, thinning), positions], device=model.device
        )
        states, stands_for = states[:, edges[:-1]], edges.diff()
        weights = stands_for.log().to(model.dtype).expand(1, 1, len(stands_for), -1)
        for layer in encoder.layers:
            states = layer(states, weights)
        return encoder.layer_norm(states).repeat_interleave(stands_for, dim=1)

    def _decode(self, heard: Tensor, most: int) -> list[int]:
        """Greedy, and in one pass: `generate` starts over once it has found the language."""
        rules, decoder, cache = self._model.generation_config, self._model.model.decoder, None
        cache_name = next(
            name for name in CACHE_NAMES if name in inspect.signature(decoder.forward).parameters
        )

        def feed(*tokens: int) -> Tensor:
            nonlocal cache
            ids = torch.tensor([tokens], device=heard.device)
            output = decoder(ids, encoder_hidden_states=heard, use_cache=True, **{cache_name: cache})
            cache = next(output[name] for name in CACHE_NAMES if name in output)
            return self._model.proj_out(output.last_hidden_state[0, -1])

        logits, task = feed(rules.decoder_start_token_id), []
        if getattr(rules, "is_multilingual", False):
            languages = list(rules.lang_to_id.values())
            task = [languages[int(logits[languages].argmax())], rules.task_to_id["transcribe"]]
        logits, end = feed(*task, rules.no_timestamps_token_id), self._processor.tokenizer.eos_token_id
        suppressed = torch.tensor(rules.suppress_tokens or [], dtype=torch.long)
        tokens: list[int] = []
        while len(tokens) < most:
            logits[suppressed] = -torch.inf
            # All that follows the end token is languages, tasks and timestamps.
            if (token := int(logits[: end + 1].argmax())) == end:
                break
            tokens.append(token)
            logits = feed(token)
        return tokens


def is_doubtful(tokens: list[int]) -> bool:
    """Thinning now and then makes Whisper say nothing, or start over."""
    return not tokens or any(tokens[start : start + 2] == tokens[:2] for start in range(1, len(tokens)))


def windows(samples: np.ndarray) -> list[np.ndarray]:
    """A long recording is cut where it is quietest, which is seldom inside a word."""
    whole, step = WINDOW_S * HEARING_RATE, round(_CUT_STEP_S * HEARING_RATE)
    if len(samples) <= whole:
        return [samples]
    start = whole - _CUT_WITHIN_S * HEARING_RATE
    cut = start + int(np.abs(samples[start:whole]).reshape(-1, step).sum(axis=1).argmin()) * step + step // 2
    return [samples[:cut], *windows(samples[cut:])]
