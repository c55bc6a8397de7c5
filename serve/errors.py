"""The server's errors, in OpenAI's format."""

from ..providers.events import Failure
from ..providers.protocols.base.json_fields import Json

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
# A provider's other statuses, such as 401, concern this server's key or setup, not the client's request.
_FORWARDED_STATUSES = {400: 400, 413: 413, 422: 400, 429: 429}


class ApiError(Exception):
    def __init__(self, status: int, message: str, param: str | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.message, self.param, self.code = status, message, param, code
        self.log_text = code or ""

    def body(self) -> Json:
        kind = _TYPES.get(self.status, "server_error" if self.status >= 500 else "invalid_request_error")
        return {"error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}}


class LaneFailed(ApiError):
    """The lane failed, after any retries of its own."""

    def __init__(self, failure: Failure, local: bool, provider_status: int | None) -> None:
        status = _FORWARDED_STATUSES.get(provider_status or 0, 500 if local else 502)
        super().__init__(504 if failure.status == "timeout" else status, failure.message, code=failure.code)
        self.log_text = failure.full_message  # With the advice, which is for whoever runs the server.


def bad_field(field: str, cause: str, code: str = "invalid_value") -> ApiError:
    return ApiError(400, f"{field}: {cause}", field, code)
