"""Chooses the next token from logits, with the meanings that OpenAI gives the settings."""

from collections.abc import Callable

import torch
from torch import Tensor

from ...providers.events import Logprob
from ...providers.request import Settings, unfit

# JSON has no minus infinity.
LEAST_LOGPROB = -9999.0
# The nucleus is nearly always among this many tokens, which are far cheaper to find than a full sort.
LIKELY_NUCLEUS = 256


class Sampler:
    """Serves one reply, since penalties depend on what it has chosen so far."""

    def __init__(self, settings: Settings, vocabulary: int, device: torch.device) -> None:
        self._top_p = settings.top_p or 1.0
        asked = settings.temperature
        self._temperature = asked if asked is not None else float(settings.top_p is not None)
        self._presence = settings.presence_penalty or 0.0
        self._frequency = settings.frequency_penalty or 0.0
        self._seen: set[int] = set()
        self._random = torch.Generator()
        if settings.seed is None:
            self._random.seed()
        else:
            self._random.manual_seed(settings.seed % 2**64)

        self._offsets: Tensor | None = None
        if settings.logit_bias or self._presence or self._frequency:
            self._offsets = torch.zeros(vocabulary, device=device)
            for token, bias in (settings.logit_bias or {}).items():
                if not 0 <= token < vocabulary:
                    message = (
                        f"logit_bias names token {token}, but this model's run from 0 to {vocabulary - 1}."
                    )
                    raise unfit(
                        "logit_bias", message, "Token ids differ by model: set the bias for each lane."
                    )
                self._offsets[token] = bias

    def choose(self, logits: Tensor) -> int:
        if self._offsets is not None:
            logits = logits + self._offsets
        token = self._draw(logits.float()) if self._temperature else _argmax(logits)
        if self._offsets is not None:
            self._offsets[token] -= self._frequency + (0 if token in self._seen else self._presence)
            self._seen.add(token)
        return token

    def _draw(self, logits: Tensor) -> int:
        # Shifted and floored, so that a tiny temperature cannot overflow.
        chances = ((logits - logits.max()) / max(self._temperature, 1e-6)).softmax(-1)
        if self._top_p == 1:
            return self._pick(chances.cumsum(-1))
        top, tokens = chances.topk(min(LIKELY_NUCLEUS, len(chances)))
        if top.sum() < self._top_p:
            top, tokens = chances.sort(descending=True)
        running = top.cumsum(-1)
        return int(tokens[self._pick(running[: int((running < self._top_p).sum()) + 1])])

    def _pick(self, running: Tensor) -> int:
        point = (1 - float(torch.rand((), generator=self._random))) * running[-1:]
        return min(int(torch.searchsorted(running, point)), len(running) - 1)


def _argmax(logits: Tensor) -> int:
    # numpy's is vectorised, and torch's on a CPU is not.
    return int(logits.float().numpy().argmax() if logits.is_cpu else logits.argmax())


def describe_choice(logits: Tensor, token: int, alternatives: int, spell: Callable[[int], str]) -> Logprob:
    """The model's own odds, before temperature, bias and penalties."""
    logprobs = logits.float().log_softmax(-1).clamp(min=LEAST_LOGPROB)
    values, tokens = logprobs.topk(alternatives)
    others = tuple(zip(map(spell, tokens.tolist()), values.tolist(), strict=True))
    return Logprob(spell(token), float(logprobs[token]), others)
