"""Reads keys from the environment. No message here quotes a value that could be one."""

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
            "What was given is not one that is set, and may be the key itself, so it is not shown."
        )


def read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"{variable} is not set. Export it, or put it in a file for --env-file.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a line break or another character that no key has.")
    return key


def check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise InputError("A header's name may hold only letters, digits and dashes.")
        if name.lower() in _MANAGED_HEADERS:
            raise InputError(f"The header {name} is worked out from the request, and cannot be set.")
        if not value.isprintable():
            raise InputError(f"The header {name} holds a line break or a control character.")


def google_credentials_file() -> Path | None:
    """Google's usual search, short of its last step, which probes a cloud metadata address."""
    if named := os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
        return Path(named)
    config = Path(os.environ.get("APPDATA") or Path.home() / ".config") / "gcloud"
    path = Path(os.environ.get("CLOUDSDK_CONFIG") or config) / "application_default_credentials.json"
    return path if path.is_file() else None
