"""The decoding loop: prefills a prompt, then samples the reply and emits it as timestamped events."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from tokenizers.decoders import DecodeStream

from ...providers.events import (
    End,
    EndReason,
    Facts,
    Logprob,
    Note,
    Progress,
    Ready,
    Reasoning,
    ServerTimings,
    Text,
    TextWasReasoning,
    Usage,
)
from ...providers.lane import Emit, now
from ...providers.request import Message, Request, Settings, asking, bad_request
from ..decoders.base import Array, Decoder, on_host
from ..devices import Placement, utilization_facts
from .constrained import GrammarCompiler, is_constrained
from .prompt import Prompt, build_prompt
from .reply_parser import Piece, ReplyParser, reasoning_tokens
from .sampling import Sampler, token_logprob

if TYPE_CHECKING:
    from ..decoders.base import Logits
    from .card_sampling import CardSampler

Tokens = Generator[tuple[int, Array | None], None, None]
"""A reply's tokens, each with its logits if they are on the host. Asking for one feeds the one before."""

UTILIZATION_INTERVAL_S = 0.5
# The detokenizer needs the end of a raw prompt to tell whether the continuation starts with a space.
LEAD_IN_TOKENS = 4
WARM_UP = Request(asking("Name a colour."), Settings(max_tokens=2, temperature=1, top_p=0.9, logprobs=1))
# A GPU picks its kernels by the prompt's length, and loads each on first use.
GPU_WARM_UP_LENGTHS = (8, 16, 32, 64, 128, 256, 512, 1024)


class ReplyWriter:
    """Emits each piece of a reply with its token count, including earlier tokens that produced no text."""

    def __init__(self, emit: Emit) -> None:
        self.tokens = 0
        self.reasoning_tokens = 0
        self._emit = emit
        self._at = 0.0
        self._unreported = 0
        self._logprobs: list[Logprob] = []

    def count(self, at: float, logprob: Logprob | None) -> None:
        self._at = at
        self.tokens += 1
        self._unreported += 1
        if logprob:
            self._logprobs.append(logprob)

    def write(self, pieces: list[Piece]) -> None:
        joined = False
        for piece in pieces:
            if isinstance(piece, TextWasReasoning):
                self.reasoning_tokens = self.tokens - self._unreported
                self._emit(self._at, piece)
                continue
            extra = {"logprobs": tuple(self._logprobs)} if isinstance(piece, Text) else {}
            if isinstance(piece, Reasoning):
                self.reasoning_tokens += self._unreported
            self._emit(
                self._at, msgspec.structs.replace(piece, tokens=self._unreported, joined=joined, **extra)
            )
            self._unreported, joined = 0, True
            self._logprobs.clear()


class ChatModel:
    def __init__(
        self,
        decoder: Decoder,
        tokenizer: Any,
        placement: Placement,
        context: int,
        end_tokens: set[int],
        card_sampler: "CardSampler | None" = None,
    ) -> None:
        self.placement = placement
        self._decoder = decoder
        self._card_sampler = card_sampler
        self._tokenizer = tokenizer
        self._context = context
        self._end_tokens = end_tokens
        added = tokenizer.backend_tokenizer.get_added_tokens_decoder()
        self._special_tokens = {number: token.content for number, token in added.items() if token.special}
        self._reasoning_tags = reasoning_tokens(tokenizer.backend_tokenizer)
        self._cached: list[int] = []
        """The tokens in the KV cache that a request may reuse."""
        self._last_conversation: tuple[Message, ...] = ()
        decoder.reserve(1, threads=1)
        decoder.rewind(0)
        self._vocabulary = len(decoder.feed([0]))
        self._grammars = GrammarCompiler(tokenizer.backend_tokenizer, self._vocabulary, end_tokens)
        self._polled_at = 0.0
        self._emit: Emit
        self._cancelled: Callable[[], bool]

    def warm_up(self, threads: int) -> None:
        self.prepare(WARM_UP, threads, lambda at, event: None, lambda: False)()
        self._cached = []
        if self.placement.device == "cpu":
            return
        for length in (length for length in GPU_WARM_UP_LENGTHS if length < self._context):
            self._decoder.reserve(length + 1, threads)
            self._decoder.rewind(0)
            self._decoder.feed([0] * length)
            on_host(self._decoder.feed([0]))

    def prepare(
        self, request: Request, threads: int, emit: Emit, cancelled: Callable[[], bool]
    ) -> Callable[[], None]:
        self._emit, self._cancelled = emit, cancelled
        prompt = build_prompt(self._tokenizer, request, self._vocabulary)
        if len(prompt.tokens) >= self._context:
            raise bad_request(
                "prompt",
                f"The prompt is {len(prompt.tokens):,} tokens, and this model's context holds "
                f"{self._context:,}, reply included.",
                "Shorten the prompt, start a new conversation or pick a model with a longer context.",
            )
        limit = min(request.max_tokens, self._context - len(prompt.tokens))
        settings, dropped = request.settings, prompt.dropped
        if (endless := settings.ignore_eos) and is_constrained(settings):
            # A grammar leaves no token but the end once its JSON or call is whole.
            endless, dropped = False, (*dropped, "ignore_eos")
        sampler = Sampler(settings, self._vocabulary, self._end_tokens if endless else ())
        choose, card = sampler.choose, self._card_sampler
        if is_constrained(settings):
            choose, card = self._grammars.constrain(choose, settings, prompt.syntax), None
        if card and not sampler.is_biased and settings.logprobs is None:
            sampled_on, sample = "card", partial(self._sample_on_card, card, sampler, limit)
        else:
            sampled_on, sample = "host", partial(self._sample_on_host, choose)
        self._decoder.reserve(len(prompt.tokens) + limit, threads)

        honoured = {name: value for name, value in settings.given().items() if name not in dropped}
        shown = {"prompt": prompt.text, **msgspec.to_builtins(honoured, str_keys=True), "max_tokens": limit}
        emit(now(), Ready(self.placement.label, self.placement.device, shown, dropped))
        where = {} if self.placement.device == "cpu" else {"sampled_on": sampled_on}
        emit(now(), Facts({"decoder": self._decoder.name, **where}))
        for text in (*self._decoder.notes, *prompt.notes):
            emit(now(), Note(text))

        def start() -> None:
            try:
                self._generate(request, prompt, limit, sample)
            except Exception:
                # The KV cache is now in an unknown state, and must not be reused.
                self._cached = []
                raise

        return start

    def _generate(
        self, request: Request, prompt: Prompt, limit: int, sample: Callable[[Any], Tokens]
    ) -> None:
        emit = self._emit
        began = self._polled_at = now()
        reused = self._decoder.rewind(self._reusable_prefix(request, prompt.tokens))
        del self._cached[reused:]
        self._last_conversation = request.messages
        emit(began, Usage(input_tokens=len(prompt.tokens), cached_tokens=reused, source="tokenizer"))

        logits = self._prefill(request, prompt)
        if logits is None:
            return
        if request.echo == "only":
            emit(now(), Usage(output_tokens=0, source="tokenizer"))
            emit(now(), End("length"))
            return

        settings, raw = request.settings, request.raw is not None
        parser = ReplyParser(settings.stop or (), prompt.tools, prompt.begun, self._reasoning_tags, raw)
        writer = ReplyWriter(emit)
        detokenizer = DecodeStream(
            prompt.tokens[-LEAD_IN_TOKENS:] if raw else None, skip_special_tokens=False
        )
        at = first_at = began
        with closing(sample(logits)) as tokens:
            for token, scores in tokens:
                at = now()
                first_at = first_at if writer.tokens else at
                if token in self._end_tokens:
                    break
                writer.count(at, self._logprob(scores, token, settings.logprobs))
                if token not in self._special_tokens or self._special_tokens[token] in parser.markers:
                    text = detokenizer.step(self._tokenizer.backend_tokenizer, token)
                    writer.write(parser.feed(text or ""))
                if writer.tokens == 1:
                    speed = (len(prompt.tokens) - reused) / (first_at - began)
                    emit(at, Facts({"prefill_tokens_per_s": round(speed, 1)}))
                if parser.stopped or writer.tokens == limit:
                    break
                if self._cancelled():
                    return
        writer.write(parser.finish())

        reason: EndReason = "tool_call" if parser.calls else "stop"
        if writer.tokens == limit and not parser.stopped:
            reason = "length"
            if limit < request.max_tokens:
                emit(at, Note(f"The reply reached the end of the model's {self._context:,}-token context."))
        reasoning_tokens = writer.reasoning_tokens or None
        emit(at, Usage(output_tokens=writer.tokens, reasoning_tokens=reasoning_tokens, source="tokenizer"))
        prompt_ms, completion_ms = (first_at - began) * 1000, (at - first_at) * 1000
        emit(
            at, ServerTimings(prompt_ms=prompt_ms, completion_ms=completion_ms, total_ms=(at - began) * 1000)
        )
        emit(at, End(reason))

    def _prefill(self, request: Request, prompt: Prompt) -> "Logits | None":
        """Feed the uncached part of the prompt. Return the last token's logits, or None if cancelled."""
        alternatives = request.settings.logprobs if request.echo else None
        # A decoder returns only the last token's logits, so the prompt's logprobs take a step per token.
        chunk = self._decoder.prefill_chunk if alternatives is None else 1
        logits, logprobs = None, []
        while (start := len(self._cached)) < len(prompt.tokens):
            # Waiting for each chunk keeps a GPU from running on after the request is cancelled.
            scores = None if logits is None else self._on_host(logits)
            if self._cancelled():
                return None
            if logprob := self._logprob(scores, prompt.tokens[start], alternatives):
                logprobs.append(logprob)
                self._emit(now(), Progress("scoring"))  # Keeps a long prompt from hitting the idle timeout.
            logits = self._feed(prompt.tokens[start : start + chunk])
        if request.echo and logits is not None:
            self._on_host(logits)  # Reports an overflow, even if no token is sampled.
            first = self._tokenizer.decode(prompt.tokens[:1])
            first = first if prompt.text.startswith(first) else ""
            self._emit(now(), Text(first, tokens=0))
            self._emit(now(), Text(prompt.text.removeprefix(first), tuple(logprobs), tokens=0, joined=True))
        return logits

    def _sample_on_host(self, choose: Callable[[Array], int], logits: "Logits") -> Tokens:
        while True:
            scores = self._on_host(logits)
            token = choose(scores)
            yield token, scores
            logits = self._feed([token])

    def _sample_on_card(self, card: "CardSampler", sampler: Sampler, limit: int, logits: Any) -> Tokens:
        with closing(card.tokens(logits, sampler, limit)) as tokens:
            for token in tokens:
                if token is None:
                    raise self.placement.overflow()
                yield token, None
                self._cached.append(token)
                self._poll()

    def _feed(self, tokens: list[int]) -> "Logits":
        """Return the logits, which a GPU may still be working on."""
        logits = self._decoder.feed(tokens)
        self._cached += tokens
        self._poll()
        return logits

    def _poll(self) -> None:
        # A GPU is running a step at this point, so polling it does not delay the reply.
        if now() - self._polled_at > UTILIZATION_INTERVAL_S:
            self._polled_at = now()
            if facts := utilization_facts(self.placement):
                self._emit(self._polled_at, Facts(facts))

    def _on_host(self, logits: "Logits") -> Array:
        scores = on_host(logits)
        if not np.isfinite(scores.max()):
            raise self.placement.overflow()
        return scores

    def _logprob(self, logits: Array | None, token: int, alternatives: int | None) -> Logprob | None:
        if logits is None or alternatives is None:
            return None
        return token_logprob(logits, token, alternatives, lambda each: self._tokenizer.decode([each]))

    def _reusable_prefix(self, request: Request, tokens: list[int]) -> int:
        """The number of cached tokens to keep. With the cache off, only a follow-up gets any."""
        last = self._last_conversation
        follows_up = request.messages[:-1][: len(last)] == last
        # Scoring a prompt takes the logits of every token.
        scores = request.echo and request.settings.logprobs is not None
        if scores or not (request.cache or follows_up):
            return 0
        # The last token is always fed, since its logits start the reply.
        pairs = zip(self._cached, tokens[:-1], strict=False)
        return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
