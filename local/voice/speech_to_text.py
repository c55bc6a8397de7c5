"""Speech to text with Whisper, tuned for short turns, where most of the input is padding up to 30 s."""

import inspect
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn.functional import gelu
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from ...providers.audio.pcm import FULL_SCALE
from ...providers.errors import lane_error
from ..decoders.huggingface import CACHE_NAMES, load_pretrained
from ..devices import Placement
from ..worker.messages import WHISPER_SAMPLE_RATE

WINDOW_S = 30
FULL_PADDING_S = 1
PADDING_STRIDE = 11
# Well above the fastest speech, so a transcript that reaches it is stuck in a loop.
MAX_TOKENS_PER_S = 14
_CUT_WITHIN_S, _CUT_STEP_S = 5, 0.1


class Whisper:
    def __init__(self, name: str, folder: Path, placement: Placement, language: str | None = None) -> None:
        if transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type != "whisper":
            advice = "Set whisper to one such as openai/whisper-base."
            raise lane_error(f"{name} is not a Whisper model.", advice)
        self._model = load_pretrained(transformers.AutoModelForSpeechSeq2Seq, folder, placement, False)
        self._processor: Any = transformers.AutoProcessor.from_pretrained(folder)
        known = getattr(self._model.generation_config, "lang_to_id", None) or {"<|en|>": 0}
        self._languages: list[int] = list(known.values())
        if language:
            written = re.split("[-_]", language.lower())[0]
            if (token := f"<|{TO_LANGUAGE_CODE.get(written, written)}|>") not in known:
                raise lane_error(
                    f"{name} does not know the language {language!r}.", "Give a code, such as en."
                )
            self._languages = [known[token]]

    @torch.inference_mode()
    def transcribe(self, pcm: bytes) -> str:
        samples = np.frombuffer(pcm, "<i2").astype(np.float32) / FULL_SCALE
        return " ".join(filter(None, map(self._transcribe_window, split_windows(samples))))

    def _transcribe_window(self, samples: np.ndarray) -> str:
        max_tokens = round((len(samples) / WHISPER_SAMPLE_RATE + 1) * MAX_TOKENS_PER_S)
        tokens = self._decode(self._encode(samples, PADDING_STRIDE), max_tokens)
        if needs_retry(tokens):
            tokens = self._decode(self._encode(samples, stride=1), max_tokens)
        return self._processor.tokenizer.decode(tokens, skip_special_tokens=True).strip()

    def _encode(self, samples: np.ndarray, stride: int) -> Tensor:
        """Run the encoder on the speech and on every `stride`-th position of its padding.

        Removing the padding altogether makes Whisper repeat itself. Each position that is kept represents
        the skipped ones after it, and attention weights it by their number.
        """
        model, encoder = self._model, self._model.model.encoder
        features = self._processor(
            samples, sampling_rate=WHISPER_SAMPLE_RATE, return_tensors="pt"
        ).input_features
        states = gelu(encoder.conv2(gelu(encoder.conv1(features.to(model.device, model.dtype)))))
        states = states.transpose(1, 2) + encoder.embed_positions.weight
        positions = states.shape[1]
        dense = min(
            round((len(samples) / WHISPER_SAMPLE_RATE + FULL_PADDING_S) / WINDOW_S * positions), positions
        )
        edges = torch.tensor(
            [*range(dense), *range(dense, positions, stride), positions], device=model.device
        )
        states, spans = states[:, edges[:-1]], edges.diff()
        weights = spans.log().to(model.dtype).expand(1, 1, len(spans), -1)
        for layer in encoder.layers:
            states = layer(states, weights)
        return encoder.layer_norm(states).repeat_interleave(spans, dim=1)

    def _decode(self, encoded: Tensor, max_tokens: int) -> list[int]:
        """Decode greedily in one pass. (transformers' `generate` restarts after detecting the language.)"""
        config, decoder, cache = self._model.generation_config, self._model.model.decoder, None
        parameters = inspect.signature(decoder.forward).parameters
        cache_name = next(name for name in CACHE_NAMES if name in parameters)

        def feed(*tokens: int) -> Tensor:
            nonlocal cache
            ids = torch.tensor([tokens], device=encoded.device)
            output = decoder(ids, encoder_hidden_states=encoded, use_cache=True, **{cache_name: cache})
            cache = next(output[name] for name in CACHE_NAMES if name in output)
            return self._model.proj_out(output.last_hidden_state[0, -1])

        logits, task = feed(config.decoder_start_token_id), []
        if getattr(config, "is_multilingual", False):
            languages = self._languages
            task = [languages[int(logits[languages].argmax())], config.task_to_id["transcribe"]]
        logits, end = feed(*task, config.no_timestamps_token_id), self._processor.tokenizer.eos_token_id
        suppressed = torch.tensor(config.suppress_tokens or [], dtype=torch.long)
        tokens: list[int] = []
        while len(tokens) < max_tokens:
            logits[suppressed] = -torch.inf
            # The ids above the end token are all languages, tasks and timestamps.
            if (token := int(logits[: end + 1].argmax())) == end:
                break
            tokens.append(token)
            logits = feed(token)
        return tokens


def needs_retry(tokens: list[int]) -> bool:
    """Whether a transcript is empty or repeats its start, which subsampled padding sometimes causes."""
    return not tokens or any(tokens[start : start + 2] == tokens[:2] for start in range(1, len(tokens)))


def split_windows(samples: np.ndarray) -> list[np.ndarray]:
    """Split a long recording into windows of up to 30 s, at quiet points so as not to cut a word."""
    window, step = WINDOW_S * WHISPER_SAMPLE_RATE, round(_CUT_STEP_S * WHISPER_SAMPLE_RATE)
    if len(samples) <= window:
        return [samples]
    start = window - _CUT_WITHIN_S * WHISPER_SAMPLE_RATE
    cut = start + int(np.abs(samples[start:window]).reshape(-1, step).sum(axis=1).argmin()) * step + step // 2
    return [samples[:cut], *split_windows(samples[cut:])]
