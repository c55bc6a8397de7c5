"""Starts and stops the server. It listens at once, loads models in the background and stops on a signal."""

import asyncio
import logging
import os
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from aiohttp import web

from ..common.errors import InputError
from ..providers.errors import OUT_OF_FILES, LaneError, is_out_of_files, lane_error
from ..providers.events import LaneEvent, Progress
from ..race.config.setup import Setup
from ..race.engine.lane_pool import LanePool
from .access import AccessPolicy
from .app import Log, build_app
from .backends import Backend, Backends
from .routes.huixiangdou_config import HybridConfig

_FLUSH_TIMEOUT_S = 1.0
_BACKLOG = 1024

Running = tuple[str, asyncio.Future[Any]]
"""A server's address, and a future that completes when every model is loaded, or raises LaneError."""


@asynccontextmanager
async def running_server(
    setup: Setup, access: AccessPolicy, hybrid: HybridConfig, port: int, queue: int, log: Log
) -> AsyncIterator[Running]:
    specs = setup.specs()
    if not specs:
        raise InputError("There is no lane to serve. Name one, such as fake:fast.")
    if voice := next((spec for spec in specs if spec.is_voice), None):
        raise InputError(f"{voice.name} is a voice lane. Only text and embeddings can be served.")
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_bind(access.host, port))
        pool = LanePool(warm=False)
        stack.push_async_callback(pool.close)
        lanes = await pool.lanes_for(specs, setup.conditions)
        backends = Backends(setup, specs, lanes, queue)
        loads = [asyncio.create_task(_load(backend, log)) for backend in backends]
        stack.push_async_callback(_cancel, loads)
        runner = web.AppRunner(
            build_app(backends, access, hybrid, log),
            handler_cancellation=True,
            shutdown_timeout=_FLUSH_TIMEOUT_S,
            access_log=None,
            # aiohttp would log a malformed request's bytes, which may include the API key.
            logger=logging.Logger(__name__, level=logging.CRITICAL + 1),
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.SockSite(runner, listener, backlog=_BACKLOG).start()
        host, port = listener.getsockname()[:2]
        loading = asyncio.gather(*loads)
        stack.callback(loading.add_done_callback, lambda done: done.cancelled() or done.exception())
        yield f"http://{f'[{host}]' if ':' in host else host}:{port}", loading


async def serve_until_stopped(server: AbstractAsyncContextManager[Running], announce: Log, log: Log) -> None:
    loop = asyncio.get_running_loop()
    stop, ran_out = asyncio.Event(), False

    def on_error(_: object, context: dict[str, Any]) -> None:
        # asyncio reports each connection that it cannot accept yet, and each retry that outlives the socket.
        nonlocal ran_out
        if is_out_of_files(context.get("exception")):
            if not ran_out:
                log(f"New connections must wait: {OUT_OF_FILES.full_message}")
            ran_out = True
        elif not (ran_out and stop.is_set()):
            loop.default_exception_handler(context)

    loop.set_exception_handler(on_error)
    for number in (signal.SIGINT, signal.SIGTERM):
        # Windows has no such handlers. There, Ctrl-C cancels this task, which is just as clean.
        with suppress(NotImplementedError):
            loop.add_signal_handler(number, stop.set)
    async with server as (url, loading):
        announce(f"{url}/v1")
        stopped = asyncio.create_task(stop.wait())
        await asyncio.wait([loading, stopped], return_when=asyncio.FIRST_COMPLETED)
        if not stop.is_set():
            await loading
            log("Ready. Ctrl-C stops the server.")
            await stopped
        log("Stopping.")


async def _load(backend: Backend, log: Log) -> None:
    name, stages = backend.spec.name, set()

    def log_progress(at: float, event: LaneEvent) -> None:
        if isinstance(event, Progress) and event.stage not in stages:
            stages.add(event.stage)
            log(f"{name}: {event.stage}")

    try:
        await backend.lane.load(log_progress)
    except LaneError as error:
        raise lane_error(f"{name}: {error.failure.message}", error.failure.advice) from None
    backend.loaded.set()
    log(f"{name}: ready")


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


def _bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        if is_out_of_files(error):
            raise
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number).lower() if number > 0 else "there is no such host"
        raise InputError(f"Cannot listen on {host} port {port}: {cause}. Change --port or --host.") from None
