"""A script that runs a load test on a real local Ray cluster, kills one worker, and prints the JSON.

Ray probes cloud metadata addresses as it starts, so this refuses to run unless loopback is the only network.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

import loopback_guard
import psutil
from commands import STREAMRACE, lane, wait_for
from paced_server import paced_server

if [name for name, state in psutil.net_if_stats().items() if state.isup] != ["lo"]:
    sys.exit(f"Not alone on loopback: {socket.if_nameindex()}")
# The network namespace already stops Ray's probes, and the guard would fail the test for each of them.
os.environ.pop(loopback_guard.LOG, None)
(Path.home() / "ray_bootstrap_config.yaml").write_text("{}")
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")

import ray  # noqa: E402

cluster = ray.init(
    address="local",
    include_dashboard=False,
    num_gpus=0,
    resources={"TPU": 0},
    object_store_memory=100_000_000,
)
try:
    with paced_server() as server:
        saved = Path.home() / "load.jsonl"
        traffic = ["--concurrency", "4,6,8", "--requests", "24", "--save", saved, "--json"]
        workers = ["--ray", cluster.address_info["address"], "--ray-workers", "2"]
        with subprocess.Popen([*STREAMRACE, "load", lane(server, "ttft300-n5"), *traffic, *workers]) as load:
            wait_for(
                lambda: load.poll() is not None or (saved.exists() and b"step_ended" in saved.read_bytes()),
                150,
            )
            ours = psutil.Process().children(recursive=True)
            next(process for process in ours if "".join(process.cmdline()).startswith("ray::Actor")).kill()
finally:
    ray.shutdown()
