"""Debian's Firefox and WebKit, which Playwright cannot drive, behind the same few WebDriver commands."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

import pytest

# Firefox looks up no host, and starts none of the services that would call one.
_FIREFOX_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "app.update.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}
# Each command's name in Firefox's Marionette, and its method and path in WebDriver over HTTP.
_COMMANDS = {
    "Navigate": "POST url",
    "Refresh": "POST refresh",
    "ExecuteScript": "POST execute/sync",
    "PerformActions": "POST actions",
    "SetWindowRect": "POST window/rect",
    "TakeScreenshot": "GET screenshot",
}


def eventually(attempt):
    """The first result that is true."""
    deadline = time.monotonic() + 90
    while True:
        try:
            if result := attempt():
                return result
        except OSError:
            pass
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)


class Browser:
    def __init__(self, send):
        self.send = send

    def value(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def wait_for(self, expression):
        return eventually(lambda: self.value(expression))

    def drag(self, selector, *shares):
        """Presses the mouse at the first share of the element's width, and lets go at the last."""
        element = f"document.querySelector({json.dumps(selector)})"
        self.wait_for(element)
        self.value(f"{element}.scrollIntoView({{block: 'center'}})")
        box = self.value(f"{element}.getBoundingClientRect().toJSON()")
        y = round(box["y"] + box["height"] / 2)
        first, *rest = (
            {"type": "pointerMove", "x": round(box["x"] + box["width"] * s), "y": y} for s in shares
        )
        steps = [first, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
        self.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def click(self, selector):
        self.drag(selector, 0.5)

    def press(self, key):
        steps = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": steps}])


@contextmanager
def _running(command, home, **variables):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not on PATH")
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **variables}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, start_new_session=True, **quiet) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGTERM)


@contextmanager
def firefox(folder):
    preferences = (
        f'user_pref("{name}", {json.dumps(value)});' for name, value in _FIREFOX_PREFERENCES.items()
    )
    (folder / "user.js").write_text("\n".join(preferences))
    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder]
    with _running(command, folder, MOZ_DISABLE_NONLOCAL_CONNECTIONS="1"):
        port = int(eventually((folder / "MarionetteActivePort").read_text))
        with socket.create_connection(("127.0.0.1", port), 90) as link, link.makefile("rb") as replies:

            def receive():
                return json.loads(replies.read(int(b"".join(iter(lambda: replies.read(1) or b":", b":")))))

            def send(name, **parameters):
                message = json.dumps([0, 1, f"WebDriver:{name}", parameters])
                link.sendall(f"{len(message)}:{message}".encode())
                *_, error, result = receive()
                assert not error, error
                return result.get("value")

            receive()
            send("NewSession")
            yield Browser(send)


@contextmanager
def webkit(folder):
    if not shutil.which("WebKitWebDriver"):
        pytest.skip("WebKitWebDriver is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    def call(method, path, body=None):
        request = Request(f"http://127.0.0.1:{port}/{path}", body and body.encode(), method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=90) as response:
            return json.load(response)["value"]

    def send(name, **parameters):
        method, path = _COMMANDS[name].split()
        return call(method, f"session/{session}/{path}", json.dumps(parameters) if method == "POST" else None)

    command = ["xvfb-run", "--auto-servernum", "WebKitWebDriver", "--host=127.0.0.1", f"--port={port}"]
    with _running(command, folder, TMPDIR=str(folder)):
        eventually(lambda: call("GET", "status"))
        session = call("POST", "session", '{"capabilities": {}}')["sessionId"]
        yield Browser(send)
