"""`--env-file`: keys from a file of NAME=value lines."""

import io
import logging
import os
import re
import sys
from logging.handlers import BufferingHandler
from pathlib import Path

from ...common.errors import InputError
from ...common.files import read_text


def load_env_file(path: Path) -> None:
    """Loads the file's variables. They override the environment, since the user named the file."""
    from dotenv import dotenv_values

    # The library tells of a line that it skips only in its log.
    text, log, skipped = read_text(path), logging.getLogger("dotenv"), BufferingHandler(sys.maxsize)
    log.addHandler(skipped)
    try:
        values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    finally:
        log.removeHandler(skipped)
    lines = text.split("\n")
    starts = [int(number) for each in skipped.buffer for number in re.findall(r"\d+", each.getMessage())]
    for name in (name for name, value in values.items() if value is None or "=" in name):
        starts += [number for number, line in enumerate(lines, start=1) if name in re.split(r"[\s']", line)]
    if starts:
        # Its count starts at any blank lines above. The line itself is not shown: it may hold a key.
        number = next(number for number in range(min(starts), len(lines) + 1) if lines[number - 1].strip())
        raise InputError(f"{path}, line {number}: expected NAME=value.")
    os.environ.update({name: value for name, value in values.items() if value})
