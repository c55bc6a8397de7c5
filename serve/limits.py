"""How much a client may ask for, and how long the server waits for one."""

from ..common.limits import MB

MAX_BODY_BYTES = 16 * MB
MAX_CHOICES = 16
"""`n`, times the number of prompts."""
MAX_EMBEDDING_INPUTS = 2048
MAX_STOP_STRINGS = 16
MAX_STOP_CHARACTERS = 1000
REMOTE_AT_ONCE = 64
"""Requests that one remote lane has in flight. A local lane answers one at a time."""
SHUTDOWN_GRACE_S = 5.0
