"""The aiohttp application: its routes, and the middleware for access checks, errors and logging."""

import time
from collections.abc import Callable
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from ..common.text import duration
from ..providers.errors import internal_failure
from ..providers.lane import now
from ..providers.protocols.base.json_fields import Json
from .access import LANE_HEADER, AccessPolicy
from .backends import Backend, Backends
from .bodies import MAX_BODY_BYTES
from .errors import ApiError, LaneFailed
from .responses import HEADERS, STREAM, add_header, json_response, send_added_headers
from .routes import huixiangdou
from .routes.chat import chat_completions
from .routes.completions import completions
from .routes.embeddings import embeddings
from .routes.huixiangdou_config import HybridConfig

Log = Callable[[str], None]


def build_app(backends: Backends, access: AccessPolicy, hybrid: HybridConfig, log: Log) -> web.Application:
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

    app = web.Application(client_max_size=MAX_BODY_BYTES, middlewares=[_middleware(access, log)])
    app.on_response_prepare.extend([access.add_cors_headers, send_added_headers])
    app.on_shutdown.append(lambda _: backends.drain())
    app.router.add_get("/health", health)
    app.router.add_get("/v1/models", models)
    app.router.add_get("/v1/models/{model:.+}", model)
    app.router.add_post("/v1/chat/completions", partial(chat_completions, backends))
    app.router.add_post("/v1/completions", partial(completions, backends))
    app.router.add_post("/v1/embeddings", partial(embeddings, backends))
    app.router.add_post("/inference", partial(huixiangdou.inference, backends, hybrid))
    app.router.add_post("/stream", partial(huixiangdou.stream, backends, hybrid))
    return app


def _middleware(access: AccessPolicy, log: Log) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        began, outcome = now(), "disconnected"
        try:
            try:
                response = await _check_and_handle(request, handler, access)
                outcome = str(response.status)
            except ApiError as error:
                outcome = f"{error.status} {error.log_text}"
                response = await _send_error(request, error)
        except ConnectionError:
            response = web.Response()  # The client has disconnected, so this is never sent.
        finally:
            # Log the route, not the path, so that no client input is logged.
            resource = request.match_info.route.resource
            route, lane = resource.canonical if resource else "?", request.get(HEADERS, {}).get(LANE_HEADER)
            if route != "/health":
                log("  ".join(filter(None, [route, lane, duration((now() - began) * 1000), outcome])))
        return response

    return middleware


async def _check_and_handle(http: web.Request, handler: Handler, access: AccessPolicy) -> web.StreamResponse:
    access.check_host_and_origin(http)
    if http.method == "OPTIONS":  # A CORS preflight, which never carries the key.
        return web.Response(status=204)
    if http.path != "/health":
        access.check_key(http)
    try:
        return await handler(http)
    except web.HTTPMethodNotAllowed as error:
        add_header(http, "Allow", allowed := ", ".join(sorted(error.allowed_methods)))
        raise ApiError(405, f"This route accepts {allowed}.", code="method_not_allowed") from None
    except web.HTTPNotFound:
        message = "There is no such route. The OpenAI routes start with /v1, as in /v1/chat/completions."
        raise ApiError(404, message, code="unknown_url") from None
    except (ApiError, ConnectionError):
        raise
    except Exception as error:
        raise ApiError(500, internal_failure(error).full_message, code=type(error).__name__) from None


async def _send_error(http: web.Request, error: ApiError) -> web.StreamResponse:
    is_huixiangdou = http.path in huixiangdou.PATHS
    if stream := http.get(STREAM):
        await (stream.send(error.message, "error") if is_huixiangdou else stream.send_json(error.body()))
        return stream
    if isinstance(error, LaneFailed):
        add_header(http, "X-Should-Retry", "false")
    elif error.status == 429:
        add_header(http, "Retry-After", "1")
    elif error.status == 401:
        add_header(http, "WWW-Authenticate", "Bearer")
    if not is_huixiangdou:
        return json_response(error.body(), error.status)
    # Clients of /inference read `error` only after a 200.
    use_200 = http.path == "/inference" and (
        isinstance(error, LaneFailed) or error.code == "backend_not_found"
    )
    return json_response({"text": "", "error": error.message}, 200 if use_200 else error.status)
