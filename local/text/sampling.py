"""Samples the next token from logits. The settings mean what they do in OpenAI's API."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from ...providers.events import Logprob
from ...providers.request import Settings, bad_request

# JSON has no minus infinity.
MIN_LOGPROB = -9999.0
# The top-p nucleus is nearly always within this many tokens, and top-k is far cheaper than a full sort.
TOP_P_CANDIDATES = 256


def require_token_ids(tokens: Iterable[int], vocabulary: int, field: str, remedy: str) -> None:
    for token in tokens:
        if not 0 <= token < vocabulary:
            message = f"There is no token {token}: this model's token ids run from 0 to {vocabulary - 1}."
            raise bad_request(field, message, f"Token ids differ by model: {remedy}.")


class Sampler:
    """Samples the tokens of one reply. It is not reusable, since penalties depend on earlier tokens."""

    def __init__(self, settings: Settings, vocabulary: int, device: torch.device) -> None:
        self._top_p = settings.top_p or 1.0
        default = 0.0 if settings.top_p is None else 1.0
        self._temperature = default if settings.temperature is None else settings.temperature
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
            require_token_ids(settings.logit_bias or (), vocabulary, "logit_bias", "set logit_bias per lane")
            self._offsets = torch.zeros(vocabulary, device=device)
            for token, bias in (settings.logit_bias or {}).items():
                self._offsets[token] = bias

    def choose(self, logits: Tensor) -> int:
        if self._offsets is not None:
            logits = logits + self._offsets
        token = self._sample(logits.float()) if self._temperature else _argmax(logits)
        if self._offsets is not None:
            self._offsets[token] -= self._frequency + (0 if token in self._seen else self._presence)
            self._seen.add(token)
        return token

    def _sample(self, logits: Tensor) -> int:
        # The logits are shifted and the temperature floored, so that a tiny one cannot overflow.
        probabilities = ((logits - logits.max()) / max(self._temperature, 1e-6)).softmax(-1)
        if self._top_p == 1:
            return self._pick(probabilities.cumsum(-1))
        top, tokens = probabilities.topk(min(TOP_P_CANDIDATES, len(probabilities)))
        if top.sum() < self._top_p:
            top, tokens = probabilities.sort(descending=True)
        cumulative = top.cumsum(-1)
        return int(tokens[self._pick(cumulative[: int((cumulative < self._top_p).sum()) + 1])])

    def _pick(self, cumulative: Tensor) -> int:
        point = (1 - float(torch.rand((), generator=self._random))) * cumulative[-1:]
        return min(int(torch.searchsorted(cumulative, point)), len(cumulative) - 1)


def _argmax(logits: Tensor) -> int:
    # numpy's argmax is vectorised, and torch's on a CPU is not.
    return int(logits.float().numpy().argmax() if logits.is_cpu else logits.argmax())


def token_logprob(logits: Tensor, token: int, alternatives: int, decode: Callable[[int], str]) -> Logprob:
    """The logprobs of a token and its top alternatives, before temperature, bias and penalties."""
    logprobs = logits.float().log_softmax(-1).clamp(min=MIN_LOGPROB)
    values, tokens = logprobs.topk(alternatives)
    others = tuple(zip(map(decode, tokens.tolist()), values.tolist(), strict=True))
    return Logprob(decode(token), float(logprobs[token]), others)
