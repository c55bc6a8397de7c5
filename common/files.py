"""Reads and writes the user's files, reporting any failure as an InputError."""

import hashlib
import io
import json
import os
import re
import secrets
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

from .errors import InputError
from .limits import MAX_JSON_DEPTH, MAX_TEXT_BYTES, MB

_ALL_BUT_BRACKETS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[^"\[\]{}]++', re.DOTALL)


def user_path(text: str | Path) -> Path:
    if "\0" in str(text):
        raise InputError(f"{str(text)!r} is not a path.")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises for an unknown user)


def path_digest(path: Path) -> str:
    """Tells a file from others without showing its path. Some file systems ignore letter case."""
    return hashlib.sha256(os.fsencode(os.path.realpath(user_path(path)).lower())).hexdigest()[:16]


@contextmanager
def attempt_to(verb: str, path: Path) -> Iterator[None]:
    """Turns an OSError into an InputError that reads "Cannot VERB PATH: cause"."""
    try:
        yield
    except OSError as error:
        cause = "part of its path is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"Cannot {verb} {path}: {(cause or 'unknown cause').lower()}.") from error


def read_limited(path: Path, limit: int) -> bytes:
    with attempt_to("read", path), user_path(path).open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit // MB} MB.")
    return data


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    data = read_limited(path, limit)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise _not_text(path, error.object[: error.start].count(b"\n")) from None
    if "\0" in text:
        raise _not_text(path, text.partition("\0")[0].count("\n"))
    return text


def _not_text(path: Path, lines_above: int) -> InputError:
    return InputError(f"{path}, line {lines_above + 1}: this is not UTF-8 text. Save the file as UTF-8.")


def read_json(path: Path, limit: int) -> Any:
    if not (text := read_text(path, limit)):
        raise InputError(f"{path} is empty.")
    if nested_too_deep(text):
        raise InputError(f"{path} is nested more than {MAX_JSON_DEPTH} levels deep.")
    try:
        document = json.loads(text)
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except ValueError as error:
        raise InputError(f"{path} holds a value that cannot be sent as JSON: {error}.") from None
    return document


@contextmanager
def _unwinding_if_terminated() -> Iterator[None]:
    """Makes a signal that would end the process at once run its clean-up first."""
    stops = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    in_main_thread = threading.current_thread() is threading.main_thread()
    unhandled = [each for each in stops if in_main_thread and signal.getsignal(each) is signal.SIG_DFL]
    for each in unhandled:
        signal.signal(each, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for each in unhandled:
            signal.signal(each, signal.SIG_DFL)


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Opens a file to be replaced atomically. For a symlink, its target is replaced."""
    with attempt_to("write", path):
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".streamrace-{secrets.token_hex(4)}.part")
        with _unwinding_if_terminated():
            try:
                with temporary.open("xb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                temporary.replace(target)
            finally:
                temporary.unlink(missing_ok=True)


def check_replaceable(path: Path) -> None:
    with attempt_to("write", path):
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "not a plain file"
            raise InputError(f"Cannot write {path}: it is {kind}.")


def nested_too_deep(text: str) -> bool:
    if text.count("{") + text.count("[") <= MAX_JSON_DEPTH:
        return False
    steps = (1 if bracket in "[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub("", text))
    return any(depth > MAX_JSON_DEPTH for depth in accumulate(steps))
