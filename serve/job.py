"""Runs one client request on a lane: waits in the lane's queue, then streams the replies."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from msgspec.structs import replace

from ..providers.errors import LaneError
from ..providers.events import Content, End, Failure, LaneEvent, Text, TextWasReasoning
from ..providers.lane import ROOM_TO_EMIT, Launch
from ..providers.protocols.base.think_tags import END_THINK
from ..providers.request import BAD_REQUEST, Request
from .backends import Backend
from .errors import ApiError, LaneFailed, bad_field
from .usage import UsageTracker

Piece = tuple[int, Content | TextWasReasoning | End]
"""The index of a request in the job, and an event of its reply. Each request's last event is End."""

# A remote lane pauses when its client is this far behind.
MAX_UNSENT_EVENTS = 256
# For each feature that a lane may drop: the request field to blame, and the feature in words.
_UNSUPPORTED = {
    "raw": (
        "prompt",
        "continue a raw prompt: use /v1/chat/completions, or serve a PROVIDER/completions lane",
    ),
    "token_ids": ("prompt", "accept token ids"),
    "system": ("prompt", "accept a system message"),
    "late_system": ("prompt", "accept a system message that is not the first message"),
    "tool_messages": ("prompt", "accept tool calls or their results"),
    "speaker_names": ("prompt", "accept a message's name"),
    "image_detail": ("prompt", "set an image's detail"),
    "strict": ("tools", "enforce strict with this tool_choice"),
}


class Job:
    def __init__(self, backend: Backend, requests: Sequence[Request], fields: Mapping[str, str]) -> None:
        """`fields` maps our names for parts of a request to the route's field names, where they differ."""
        self.backend = backend
        self.usage = UsageTracker(shared_prompts=backend.spec.local, embeds=backend.embeds)
        self._requests = requests
        self._fields = fields
        self._pieces: asyncio.Queue[Piece | None] = asyncio.Queue()
        self._room = asyncio.Event()
        self._room.set()
        self._patience = asyncio.timeout(None)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[AsyncIterator[Piece]]:
        """Run the job and yield its events. Leaving the block, as on a disconnect, frees the lane."""
        with self.backend.queue_slot():
            task = asyncio.create_task(self._run())
            self.backend.tasks.add(task)
            task.add_done_callback(self._finished)
            try:
                yield self._read(task)
            finally:
                task.cancel()

    def _finished(self, task: asyncio.Task[None]) -> None:
        self.backend.tasks.discard(task)
        self._pieces.put_nowait(None)
        if not task.cancelled():
            task.exception()  # Otherwise asyncio logs it as never retrieved if the client has gone.

    async def _read(self, task: asyncio.Task[None]) -> AsyncIterator[Piece]:
        while piece := await self._pieces.get():
            yield piece
            if not self._room.is_set() and not self._patience.expired() and not task.done():
                self._wait_for_client(not self._pieces.empty())
        if task.cancelled():
            raise ApiError(503, "The server is shutting down.", code="shutting_down")
        task.result()

    async def _run(self) -> None:
        await self.backend.loaded.wait()
        ROOM_TO_EMIT.set(self._room)
        try:
            async with self.backend.semaphore, self._patience:
                for index, request in enumerate(self._requests):
                    await self._run_request(index, request)
        except TimeoutError:
            message = f"The client read nothing for {self.backend.timeout_s:g} s."
            raise ApiError(408, message, code="client_not_reading") from None

    def _wait_for_client(self, waits: bool) -> None:
        """Pauses the lane, for as long as the client keeps reading, or lets it go on."""
        if waits:
            self._room.clear()
            self._patience.reschedule(asyncio.get_running_loop().time() + self.backend.timeout_s)
        else:
            self._room.set()
            self._patience.reschedule(None)

    async def _run_request(self, index: int, request: Request) -> None:
        trace = self.usage.new_trace()
        # A local model never waits, since that would hold up every request behind this one.
        may_wait = not self.backend.spec.local

        def emit(at: float, event: LaneEvent) -> None:
            if isinstance(event, Content):
                self._pieces.put_nowait((index, event))
                if may_wait and self._pieces.qsize() > MAX_UNSENT_EVENTS and self._room.is_set():
                    self._wait_for_client(True)
                if request.echo and event.tokens == 0:
                    return  # The echoed prompt does not count in the reply's timings.
            elif isinstance(event, TextWasReasoning):
                # Text that was streamed cannot be taken back, so the client needs the tag to tell it apart.
                self._pieces.put_nowait((index, Text(END_THINK, tokens=0)))
                self._pieces.put_nowait((index, event))
            trace.apply(at, event)

        launch: Launch | None = None
        try:
            settings = self.backend.defaults.overridden_by(request.settings)
            # A vendor may charge for writing its cache, which the client did not ask for.
            with_defaults = replace(request, settings=settings, cache=self.backend.spec.local)
            launch = await self.backend.lane.prepare(with_defaults, emit)
            self._reject_dropped(request, trace.ready.dropped)
            await launch()
        except LaneError as error:
            rejection = None if launch else self._as_bad_request(error.failure)
            raise rejection or LaneFailed(error.failure, self.backend.spec.local, trace.http_status) from None
        # End is sent only now, since a failure may still follow a protocol's end marker.
        self._pieces.put_nowait((index, trace.end or End()))

    def _reject_dropped(self, request: Request, dropped: Sequence[str]) -> None:
        """Fail if the lane dropped a setting that the client sent. Server defaults may be dropped."""
        settings = request.settings
        requested = {*settings.given(), *request.extras(), *(["strict"] if settings.tools else [])}
        if settings.tool_choice == "none":
            requested -= {"tools", "tool_choice", "strict"}  # Dropping the tools satisfies "none".
        for name in dropped:
            if name in requested:
                part, feature = _UNSUPPORTED.get(name, (name, "honour this field"))
                cause = f"{self.backend.spec.name} cannot {feature}."
                raise bad_field(self._fields.get(part, part), cause, "unsupported_parameter")

    def _as_bad_request(self, failure: Failure) -> ApiError | None:
        code = BAD_REQUEST + "prompt" if failure.code == "unsupported_attachment" else failure.code or ""
        if not code.startswith(BAD_REQUEST):
            return None
        part = code.removeprefix(BAD_REQUEST)
        return bad_field(self._fields.get(part, part), failure.message)
