"""The lane for any model that answers over HTTP, and the base that it shares with WebSocket lanes."""

import asyncio
import re
from functools import partial
from itertools import count
from typing import Any

from msgspec.structs import replace

from ..errors import LaneError, as_lane_error
from ..events import Adapted, Note, Ready
from ..lane import Conditions, Emit, Launch, now
from ..network.rate_limit import RateLimiter
from ..network.read_ahead import keep_reading
from ..network.retries import with_retries
from ..network.transport import Transport
from ..protocols.base.error_replies import is_unknown_model
from ..redaction import redact_headers, redact_url
from ..request import Request
from ..spec import LaneSpec
from .adapting.adaptation import Adaptation
from .adapting.encode import EncodedRequest, encode_request
from .adapting.learning import learn, settings_key, small_cap_advice
from .client import ProviderClient
from .nearest_models import nearest_models_advice
from .stream import HttpStream, Refusal

WARM_UP_S = 3.0
MOST_RESENDS = 10
# A lane at `openai:MODEL@URL` may be one of the servers that silently make no calls under a schema.
_SELF_HOSTED = re.compile(r'"owned_by": ?"(vllm|sglang|llamacpp|library)"')


class HostedLane:
    def __init__(self, spec: LaneSpec, conditions: Conditions, warm: bool = True) -> None:
        """With `warm=False`, no warm-up request is sent, but pooled connections are still reused."""
        self._spec, self._conditions = spec, conditions
        self._warm = warm and not conditions.cold
        self._rate_limiter = RateLimiter(spec.entry.options.rpm, spec.entry.options.tpm)
        self._client: ProviderClient | None = None

    async def load(self, emit: Emit) -> None:
        await self._open().private_headers()

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    def _open(self) -> ProviderClient:
        if self._client is None:
            with as_lane_error():
                self._client = ProviderClient(self._spec, reuse=not self._conditions.cold)
        return self._client


class HttpLane(HostedLane):
    def __init__(
        self, spec: LaneSpec, conditions: Conditions, warm: bool = True, adapt: bool = False
    ) -> None:
        """With `adapt`, it changes a setting that the model does not take, instead of failing."""
        super().__init__(spec, conditions, warm)
        self._adapt = adapt
        self._adaptations: dict[str, Adaptation] = {}
        self._model_advice: asyncio.Task[str | None] | None = None

    async def prepare(self, request: Request, emit: Emit, warm: bool = True) -> Launch:
        """Pass `warm=False` to skip the warm-up when replacing a request that was just prepared."""
        keep_reading()
        client = self._open()
        encode = partial(encode_request, request, self._spec, client.endpoint, client.protocol)
        key = settings_key(request)
        encoded = encode(self._adaptations.setdefault(key, Adaptation()) if self._adapt else None)
        private = await client.private_headers()
        headers, redactor = client.plain_headers | private, client.redactor(private)
        emit = redactor.wrap(emit)

        def shown() -> dict[str, Any] | None:
            if encoded.shown_body is None:
                return None
            url, hidden = redact_url(encoded.url), client.plain_headers | redact_headers(private)
            return {"method": "POST", "url": url, "headers": hidden, "body": encoded.shown_body}

        def adapt_to(refusal: Refusal) -> bool:
            """Encodes the request again and reports that, unless there is nothing to change."""
            nonlocal encoded
            refused, learnt = encoded, self._adaptations[key]
            # If a request beside this one was refused first, its lesson is tried before another is drawn.
            if learnt is refused.adaptation or (encoded := encode(learnt)).body == refused.body:
                encoded = learn(refusal, encoded, encode)
            if encoded.body == refused.body:
                return False
            self._adaptations[key] = encoded.adaptation
            emit(now(), Adapted(shown(), encoded.dropped))
            for note in encoded.notes:
                if note not in refused.notes:
                    emit(now(), Note(note))
            return True

        async def attempt(transport: Transport) -> None:
            for resends in count():
                await self._rate_limiter.wait(encoded.tokens, emit)
                stream = HttpStream(client.endpoint, self._conditions.timeout, emit)
                try:
                    return await stream.run(transport, encoded, headers)
                except Refusal as refusal:
                    if not self._adapt:
                        raise
                    if resends == MOST_RESENDS or not adapt_to(refusal):
                        advice = await self._advice_for(refusal, encoded) or refusal.failure.advice
                        raise LaneError(replace(refusal.failure, advice=advice)) from None

        async def launch() -> None:
            with redactor.on_failures():
                async with client.transport_for(request) as transport:
                    await with_retries(partial(attempt, transport), self._conditions.retries, emit)

        if self._warm and warm and not request.continues_task:
            listing = await client.warm_up(headers, min(WARM_UP_S, self._conditions.timeout), emit)
            lacking = encoded.adaptation.lacking
            if self._adapt and "json_with_tools" not in lacking and _SELF_HOSTED.search(listing):
                encoded = encode(replace(encoded.adaptation, lacking=(*lacking, "json_with_tools")))
                self._adaptations[key] = encoded.adaptation
        emit(now(), Ready(request=shown(), dropped=encoded.dropped))
        for note in (*encoded.notes, *client.transport.notes):
            emit(now(), Note(note))
        return launch

    async def close(self) -> None:
        if advice := self._model_advice:
            self._model_advice = None
            advice.cancel()
        await super().close()

    async def _advice_for(self, refusal: Refusal, sent: EncodedRequest) -> str | None:
        if is_unknown_model(refusal.status, refusal.failure):
            if self._model_advice is None:
                self._model_advice = asyncio.create_task(nearest_models_advice(self._open(), sent.model))
            # Every request of the lane shares the one look-up, so none may cancel it.
            return await asyncio.shield(self._model_advice)
        return small_cap_advice(refusal, sent)
