"""Parses a JSON request body into a pydantic model, or reports which field is invalid."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from aiohttp import web
from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator, ValidationError, model_validator
from pydantic_core import from_json

from ..common.limits import MB
from ..common.text import excerpt
from ..providers.request import Passage
from .errors import ApiError, bad_field

MAX_BODY_BYTES = 16 * MB
_TOKEN_ID_LIMIT = 2**31
_ERROR_TEXT = {
    "extra_forbidden": "this server does not support this field",
    "missing": "this field is required",
    "model_type": "it must be an object",
}


class Body(BaseModel):
    """A request body. Unknown fields are rejected, since ignoring one would silently change the reply."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


_Body = TypeVar("_Body", bound=Body)


def _passages(given: Any) -> list[Passage]:
    one = isinstance(given, str) or (isinstance(given, list) and given and type(given[0]) is int)
    items = [given] if one else given
    if not isinstance(items, list) or not all(isinstance(item, str) or _is_tokens(item) for item in items):
        raise ValueError("it must be a string or a list of token ids, or a list of either")
    if not items or not all(items):
        raise ValueError("it must not be empty or contain an empty item")
    return [item if isinstance(item, str) else tuple(item) for item in items]


def _is_tokens(item: Any) -> bool:
    return isinstance(item, list) and all(
        type(token) is int and 0 <= token < _TOKEN_ID_LIMIT for token in item
    )


Passages = Annotated[list[Passage], PlainValidator(_passages)]


def if_string(convert: Callable[[str], Any]) -> BeforeValidator:
    """A validator for a field that may also be given as a string."""
    return BeforeValidator(lambda given: convert(given) if isinstance(given, str) else given)


def parse_json(text: str | bytes) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise ValueError(f"not valid JSON ({error})") from None


async def read_body(request: web.Request, model: type[_Body]) -> _Body:
    # A web page can send other content types without a CORS preflight.
    if request.content_type != "application/json":
        raise ApiError(415, "The Content-Type must be application/json.", code="unsupported_media_type")
    try:
        document = parse_json(await request.read())
    except web.HTTPRequestEntityTooLarge:
        message = f"The body is over the limit of {MAX_BODY_BYTES // MB} MB."
        raise ApiError(413, message, code="request_too_large") from None
    except web.RequestPayloadError:
        raise ApiError(400, "The body is not encoded as its headers say.", code="invalid_json") from None
    except ValueError as error:
        raise ApiError(400, f"The body is {error}.", code="invalid_json") from None
    if not isinstance(document, dict):
        raise ApiError(400, "The body must be a JSON object.", code="invalid_json")
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise _explain(error) from None


def _explain(error: ValidationError) -> ApiError:
    first = error.errors(include_url=False, include_input=False)[0]
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"] if step != "[key]")
    message = first["msg"].removeprefix("Value error, ").replace(" after validation", "")
    cause = _ERROR_TEXT.get(first["type"]) or message[0].lower() + message[1:]
    code = "unsupported_parameter" if first["type"] == "extra_forbidden" else "invalid_value"
    return bad_field(excerpt("".join(steps).removeprefix(".")), f"{excerpt(cause, 300)}.", code)
