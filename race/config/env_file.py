"""`--env-file`: keys from a file of NAME=value lines."""

import io
import os
import re
from pathlib import Path

from ...common.errors import InputError
from ...common.files import read_text


def load_env_file(path: Path) -> None:
    """Loads the file's variables. They override the environment, since the user named the file."""
    from dotenv.parser import parse_stream

    for line in parse_stream(io.StringIO(read_text(path))):
        if line.error or (line.key and (line.value is None or "\0" in line.original.string)):
            # The line itself is not shown: it may hold a key.
            blank_lines = re.match(r"\s*", line.original.string)
            number = line.original.line + (blank_lines[0].count("\n") if blank_lines else 0)
            raise InputError(f"{path}, line {number}: expected NAME=value.")
        if line.key and line.value:
            os.environ[line.key] = line.value
