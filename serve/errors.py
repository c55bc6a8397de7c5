"""Why a request was not answered, in OpenAI's shape."""

from ..providers.events import Failure
from ..providers.protocols.base.json_fields import Json

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
# The provider's other statuses, such as 401, are about this server's key or setup, not the client's request.
_PASSED_ON = {400: 400, 413: 413, 422: 400, 429: 429}


class ApiError(Exception):
    def __init__(self, status: int, message: str, param: str | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.message, self.param, self.code = status, message, param, code

    def body(self) -> Json:
        kind = _TYPES.get(self.status, "server_error" if self.status >= 500 else "invalid_request_error")
        return {"error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}}


class LaneFailed(ApiError):
    """The lane has made its own retries by now."""

    def __init__(self, failure: Failure, local: bool, provider_status: int | None) -> None:
        status = _PASSED_ON.get(provider_status or 0, 500 if local else 502)
        super().__init__(504 if failure.status == "timeout" else status, failure.message, code=failure.code)
        self.with_advice = failure.in_words
        """For whoever runs the server."""


def bad_field(field: str, cause: str, code: str = "invalid_value") -> ApiError:
    return ApiError(400, f"{field}: {cause}", field, code)
