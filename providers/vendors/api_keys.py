"""Reads keys from the environment. Error messages never quote a value that could be a key."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ...common.errors import InputError

_CONVENTIONAL_NAME = re.compile(r"(?!.*[A-Za-z0-9]{20})([A-Z_][A-Z0-9_]{0,79}|[a-z_]{1,30})")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_MANAGED_HEADERS = ("content-length", "transfer-encoding")


def first_set(variables: Iterable[str]) -> str | None:
    return next((name for name in variables if os.environ.get(name, "").strip()), None)


def check_variable_name(name: str) -> None:
    if not (_CONVENTIONAL_NAME.fullmatch(name) or (name.isidentifier() and name in os.environ)):
        raise InputError(
            "key_env and --key-env take the name of an environment variable, such as MY_API_KEY. "
            "No variable with the given name is set. The name is not shown, in case it is the key itself."
        )


def read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"{variable} is not set. Export it, or put it in a file for --env-file.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a line break or another character that is invalid in a key.")
    return key


def check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise InputError("A header's name may hold only letters, digits and dashes.")
        if name.lower() in _MANAGED_HEADERS:
            raise InputError(f"The header {name} is computed from the request, and cannot be set.")
        if not value.isprintable():
            raise InputError(f"The header {name} holds a line break or a control character.")


def google_credentials_file() -> Path | None:
    """Finds Application Default Credentials as Google does, but never probes the metadata server."""
    if named := os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
        return Path(named)
    config = Path(os.environ.get("APPDATA") or Path.home() / ".config") / "gcloud"
    path = Path(os.environ.get("CLOUDSDK_CONFIG") or config) / "application_default_credentials.json"
    return path if path.is_file() else None
