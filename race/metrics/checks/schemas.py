"""JSON Schema, through jsonschema. Its registry is empty, so a reference to an address is never fetched."""

import contextlib
import json
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ....common.errors import InputError
from ....common.text import excerpt


def validator_of(schema: dict[str, Any]) -> Validator:
    """Raises InputError for a schema that cannot be used."""
    if not isinstance(schema.get("$schema", ""), str):
        raise InputError("the schema is not valid: $schema must be text.")
    try:
        kind: Any = validator_for(schema, default=Draft202012Validator)
        kind.check_schema(schema)
        root = DRAFT202012.detect(schema).create_resource(schema)
        # The library cannot walk every valid schema of the older drafts, though it can apply them.
        with contextlib.suppress(AttributeError):
            _follow_references(root, Registry().resolver_with_root(root))
    except SchemaError as error:
        message = f"the schema is not valid at {error.json_path}: {excerpt(error.message)}."
        raise InputError(message) from error
    except Unresolvable as error:
        message = f"the schema refers to {excerpt(error.ref)!r}, which it does not hold. Nothing is fetched."
        raise InputError(message) from error
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"the schema is not valid: {excerpt(str(error))}.") from error
    return kind(schema, registry=Registry())


def _follow_references(resource: Resource[Any], resolver: Any) -> None:
    reference = resource.contents.get("$ref") if isinstance(resource.contents, dict) else None
    if isinstance(reference, str) and not isinstance(resolver.lookup(reference).contents, dict | bool):
        raise ValueError(f"{reference!r} is not a schema")
    for part in resource.subresources():
        _follow_references(part, resolver.in_subresource(part))


def misfit(validator: Validator, value: Any) -> str:
    """Why the value does not fit, or nothing if it does."""
    return _in_words(best_match(validator.iter_errors(value)))


@lru_cache(maxsize=64)
def _validator_for_text(schema: str) -> Validator:
    return validator_of(json.loads(schema))


def misfit_of_part(schema: str, part: Any) -> str:
    """Why no value that has this part could fit, by its types and listed values alone."""
    errors = _validator_for_text(schema).iter_errors(part)
    return _in_words(best_match(each for each in errors if each.validator in ("type", "enum", "const")))


def _in_words(error: ValidationError | None) -> str:
    if error is None:
        return ""
    place = f"at {excerpt(error.json_path.removeprefix('$.'), 60)}, " if error.absolute_path else ""
    return place + excerpt(error.message, 160)
