"""Checks frames against the types of an SDK."""

from pydantic import BaseModel


def unknown_fields(value):
    """Lists the fields that OpenAI's types did not know. They keep such fields instead of rejecting them."""
    if isinstance(value, BaseModel):
        return [*(value.model_extra or ()), *unknown_fields([field for _, field in value])]
    return [name for item in value for name in unknown_fields(item)] if isinstance(value, list) else []
