"""Reads a file that the user named, or says why it cannot be."""

from pathlib import Path

from .errors import InputError
from .limits import MB


def read_limited(path: Path, limit: int) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {(error.strerror or 'unknown cause').lower()}.") from None
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit // MB} MB.")
    if not data:
        raise InputError(f"{path} is empty.")
    return data
