"""The certificate authorities that lanes trust: the system's, and those in SSL_CERT_FILE and SSL_CERT_DIR."""

import os
import ssl
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import truststore

SYSTEM_VERIFIES = sys.platform in ("darwin", "win32")
"""Whether truststore hands each check to the operating system. Elsewhere it finds OpenSSL's files."""


def tls_context() -> ssl.SSLContext:
    """Reads from disk on the first call, so make that before the start."""
    return _context(os.environ.get("SSL_CERT_FILE", ""), os.environ.get("SSL_CERT_DIR", ""))


@cache
def _context(file: str, folders: str) -> ssl.SSLContext:
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["http/1.1"])
    if not SYSTEM_VERIFIES:
        # truststore reloads the whole bundle for every connection, which stalls the event loop for tens of
        # milliseconds. Let it load once, and keep the plain context that it filled.
        return context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="localhost").context
    # The system knows neither variable, and is told only of certificates that are already loaded.
    in_folders = (path for folder in folders.split(os.pathsep) if folder for path in Path(folder).glob("*"))
    for path in filter(None, (file, *in_folders)):
        with suppress(OSError):  # OpenSSL too passes over a file that holds no certificate.
            context.load_verify_locations(path)
    return context
