"""Samples the next token from logits. The settings mean what they do in OpenAI's API."""

from collections.abc import Callable, Collection, Iterable

import numpy as np

from ...providers.events import Logprob
from ...providers.request import Settings, bad_request
from ..decoders.base import Array

# JSON has no minus infinity.
MIN_LOGPROB = -9999.0
MIN_TEMPERATURE = 1e-6
# The top-p nucleus is nearly always within this many tokens, and top-k is far cheaper than a full sort.
TOP_P_CANDIDATES = 256
# A running sum cannot be vectorised, so it is taken over blocks of this many tokens, then within one.
BLOCK = 512


def require_token_ids(tokens: Iterable[int], vocabulary: int, field: str, remedy: str) -> None:
    for token in tokens:
        if not 0 <= token < vocabulary:
            message = f"There is no token {token}: this model's token ids run from 0 to {vocabulary - 1}."
            raise bad_request(field, message, f"Token ids differ by model: {remedy}.")


class Sampler:
    """Samples the tokens of one reply. It is not reusable, since penalties depend on earlier tokens."""

    def __init__(self, settings: Settings, vocabulary: int, banned: Collection[int] = ()) -> None:
        self.banned = [token for token in banned if 0 <= token < vocabulary]
        self.top_p = settings.top_p or 1.0
        default = 0.0 if settings.top_p is None else 1.0
        self.temperature = default if settings.temperature is None else settings.temperature
        self._presence = settings.presence_penalty or 0.0
        self._frequency = settings.frequency_penalty or 0.0
        self._seen: set[int] = set()
        # This generator draws the same numbers from a seed as torch's does.
        self._random = np.random.RandomState(None if settings.seed is None else settings.seed % 2**32)

        self._offsets: Array | None = None
        self.is_biased = bool(settings.logit_bias or self._presence or self._frequency)
        if self.is_biased or self.banned:
            require_token_ids(settings.logit_bias or (), vocabulary, "logit_bias", "set logit_bias per lane")
            self._offsets = np.zeros(vocabulary, np.float32)
            for token, bias in (settings.logit_bias or {}).items():
                self._offsets[token] = bias
            self._offsets[self.banned] = -np.inf

    def choose(self, logits: Array) -> int:
        if self._offsets is not None:
            logits = logits + self._offsets
        token = self._sample(logits) if self.temperature else int(logits.argmax())
        if self._offsets is not None:
            self._offsets[token] -= self._frequency + (0 if token in self._seen else self._presence)
            self._seen.add(token)
        return token

    def draw(self) -> float:
        """The next random number, in (0, 1]."""
        return 1 - self._random.randint(2**24) / 2**24

    def _sample(self, logits: Array) -> int:
        # The logits are shifted and the temperature floored, so that a tiny one cannot overflow.
        weights = np.exp((logits - logits.max()) / max(self.temperature, MIN_TEMPERATURE))
        if self.top_p == 1:
            return self._pick(weights)
        mass = self.top_p * weights.sum()
        tokens = _largest(weights, TOP_P_CANDIDATES)
        if weights[tokens].sum() < mass:
            tokens = _largest(weights, len(weights))
        tokens = tokens[: weights[tokens].cumsum(dtype=float).searchsorted(mass) + 1]
        return int(tokens[self._pick(weights[tokens])])

    def _pick(self, weights: Array) -> int:
        ends = np.add.reduceat(weights, np.arange(0, len(weights), BLOCK)).cumsum(dtype=float)
        point = self.draw() * ends[-1]
        block = int(ends.searchsorted(point))
        within = weights[block * BLOCK :][:BLOCK].cumsum(dtype=float)
        # Rounding must not carry the point past the block's last possible token.
        rest = min(point - (ends[block - 1] if block else 0), within[-1])
        return block * BLOCK + int(within.searchsorted(rest))


def _largest(values: Array, count: int) -> Array:
    """The indices of the `count` largest values, the largest first."""
    indices = np.argpartition(-values, min(count, len(values) - 1))[:count]
    return indices[np.lexsort((indices, -values[indices]))]


def token_logprob(logits: Array, token: int, alternatives: int, decode: Callable[[int], str]) -> Logprob:
    """The logprobs of a token and its top alternatives, before temperature, bias and penalties."""
    shifted = logits - logits.max()
    logprobs = np.maximum(shifted - np.log(np.exp(shifted).sum()), MIN_LOGPROB)
    others = tuple(
        (decode(each), float(logprobs[each])) for each in _largest(logprobs, alternatives).tolist()
    )
    return Logprob(decode(token), float(logprobs[token]), others)
