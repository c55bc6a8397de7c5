"""A child process's pipes to its parent."""

import os
from typing import BinaryIO


def claim_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Moves standard input and output to private descriptors, so that no library, even in C, can use them."""
    commands, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # On Windows, loading numpy inspects descriptor 0, and hangs if a thread is reading the pipe behind it.
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return commands, responses
