"""Reads a text file that the user wrote."""

from pathlib import Path

from ..providers.errors import InputError
from .limits import MAX_PROMPT_BYTES


def read_text(path: Path) -> str:
    """The limit is a prompt's, since any such file may hold one."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_PROMPT_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    if len(text) > MAX_PROMPT_BYTES:
        raise InputError(f"{path} is too large: the limit is {MAX_PROMPT_BYTES // 10**6} MB.")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    return text
