"""The routes, and what every request goes through: the checks on its sender, its errors and its log line."""

import time
from collections.abc import Callable
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from ..common.text import duration
from ..providers.errors import our_fault
from ..providers.lane import now
from ..providers.protocols.base.json_fields import Json
from .access import LANE_HEADER, Access
from .backends import Backend, Backends
from .errors import ApiError, LaneFailed
from .limits import MAX_BODY_BYTES
from .responses import HEADERS, add_header, json_response, open_stream, send_added_headers
from .routes import huixiangdou
from .routes.chat import chat_completions
from .routes.completions import completions
from .routes.embeddings import embeddings

Log = Callable[[str], None]


def build_app(
    backends: Backends, access: Access, rules: huixiangdou.HybridRules, log: Log
) -> web.Application:
    started = int(time.time())

    def describe(backend: Backend) -> Json:
        spec = backend.spec
        return {"id": spec.name, "object": "model", "created": started, "owned_by": spec.provider}

    async def health(http: web.Request) -> web.Response:
        ready = all(backend.loaded.is_set() for backend in backends)
        return json_response({"status": "ready" if ready else "loading"}, 200 if ready else 503)

    async def models(http: web.Request) -> web.Response:
        return json_response({"object": "list", "data": [describe(backend) for backend in backends]})

    async def model(http: web.Request) -> web.Response:
        return json_response(describe(backends.find(http.match_info["model"])))

    app = web.Application(client_max_size=MAX_BODY_BYTES, middlewares=[_front_desk(access, log)])
    app.on_response_prepare.extend([access.let_page_read, send_added_headers])
    app.on_shutdown.append(lambda _: backends.drain())
    app.router.add_get("/health", health)
    app.router.add_get("/v1/models", models)
    app.router.add_get("/v1/models/{model:.+}", model)
    app.router.add_post("/v1/chat/completions", partial(chat_completions, backends))
    app.router.add_post("/v1/completions", partial(completions, backends))
    app.router.add_post("/v1/embeddings", partial(embeddings, backends))
    app.router.add_post("/inference", partial(huixiangdou.inference, backends, rules))
    app.router.add_post("/stream", partial(huixiangdou.stream, backends, rules))
    return app


def _front_desk(access: Access, log: Log) -> Middleware:
    @web.middleware
    async def receive(request: web.Request, handler: Handler) -> web.StreamResponse:
        began, outcome = now(), "left"
        try:
            try:
                response = await _admit(request, handler, access)
                outcome = str(response.status)
            except ApiError as error:
                outcome = f"{error.status} {_for_the_log(error)}"
                response = await _send_error(request, error)
        except ConnectionError:
            response = web.Response()  # The client has left, and will not get it.
        finally:
            # The route, not the path: nothing that a client wrote is logged.
            resource = request.match_info.route.resource
            route, lane = resource.canonical if resource else "?", request.get(HEADERS, {}).get(LANE_HEADER)
            if route != "/health":
                log("  ".join(filter(None, [route, lane, duration((now() - began) * 1000), outcome])))
        return response

    return receive


async def _admit(http: web.Request, handler: Handler, access: Access) -> web.StreamResponse:
    access.check_sender(http)
    if http.method == "OPTIONS":  # A browser's question, which never carries the key.
        return web.Response(status=204)
    if http.path != "/health":
        access.check_key(http)
    try:
        return await handler(http)
    except web.HTTPMethodNotAllowed as error:
        add_header(http, "Allow", allowed := ", ".join(sorted(error.allowed_methods)))
        raise ApiError(405, f"This route takes {allowed}.", code="method_not_allowed") from None
    except web.HTTPNotFound:
        message = "There is no such route. OpenAI's start with /v1, as in /v1/chat/completions."
        raise ApiError(404, message, code="unknown_url") from None
    except (ApiError, ConnectionError):
        raise
    except Exception as error:
        raise ApiError(500, our_fault(error).in_words, code=type(error).__name__) from None


def _for_the_log(error: ApiError) -> str:
    return error.with_advice if isinstance(error, LaneFailed) else error.code or ""


async def _send_error(http: web.Request, error: ApiError) -> web.StreamResponse:
    is_hybrid = http.path in huixiangdou.PATHS
    if stream := open_stream(http):
        await (stream.send(error.message, "error") if is_hybrid else stream.send_json(error.body()))
        return await stream.close()
    if isinstance(error, LaneFailed):
        add_header(http, "X-Should-Retry", "false")
    elif error.status == 429:
        add_header(http, "Retry-After", "1")
    elif error.status == 401:
        add_header(http, "WWW-Authenticate", "Bearer")
    if not is_hybrid:
        return json_response(error.body(), error.status)
    # Clients of /inference read `error` only after a 200.
    answered = http.path == "/inference" and (
        isinstance(error, LaneFailed) or error.code == "backend_not_found"
    )
    return json_response(huixiangdou.error_body(error), 200 if answered else error.status)
