"""A model hub on loopback that serves one folder as `owner/tiny`."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "a" * 40


class Hub(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.requests = []
        self.flowing = threading.Event()
        """Clear it to stall a download of weights half way."""
        self.flowing.set()

    def handle_error(self, request, client_address):
        """Clients are killed in mid-download on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = self.path.partition("?")[0], self.server.files
        self.server.requests.append((self.command, path))
        name = path.rpartition("/")[2]
        if "owner/gated" in path:
            self._send(403, b"", {"X-Error-Code": "GatedRepo"})
        elif "owner/tiny" not in path:
            self._send(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif path.startswith("/api/"):
            listing = {"id": "owner/tiny", "sha": COMMIT, "siblings": [{"rfilename": each} for each in files]}
            self._send(200, json.dumps(listing).encode(), {})
        elif name in files:
            self._send(200, files[name], {"ETag": f'"{hashlib.sha256(files[name]).hexdigest()}"'})
        else:
            self._send(404, b"", {"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET

    def _send(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body), "X-Repo-Commit": COMMIT}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2])
            if ".safetensors" in self.path:
                self.server.flowing.wait()
            self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *_):
        pass


@contextmanager
def serve_hub(folder):
    with Hub(folder) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.flowing.set()
            hub.shutdown()
