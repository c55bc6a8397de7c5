import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec

import pytest
from commands import streamrace
from loopback import dead_host

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")]
ALONE = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def test_raw_results_are_merged_and_a_lost_worker_is_reported():
    if not shutil.which("unshare") or subprocess.run([*ALONE, "true"], capture_output=True).returncode:
        pytest.skip("Ray is only started in a network namespace, and none can be made here")
    # Ray's sockets need a shorter path than pytest's.
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [*ALONE, sys.executable, find_spec("ray_cluster").origin],
            env=os.environ | {"HOME": home, "RAY_TMPDIR": home},
            capture_output=True,
            text=True,
            timeout=240,
        )
    assert done.returncode == 0, done.stderr
    report = json.loads(next(line for line in done.stdout.splitlines() if line.startswith('{"schema"')))
    first, _, last = ([r for r in report["results"] if r["step"] == step] for step in (1, 2, 3))
    assert [(r["round"], r["worker"], r["status"]) for r in first] == [
        (n + 1, n % 2 + 1, "ok") for n in range(24)
    ]
    assert report["steps"][0]["metrics"]["ttft_ms"]["p95"] == pytest.approx(
        sorted(result["ttft_ms"] for result in first)[22], abs=0.001
    )
    assert [result["status"] for result in last] == ["ok"] * 24
    assert len({result["worker"] for result in last}) == 1
    assert [step["whole"] for step in report["steps"]] == [True, False, True]
    assert "was lost" in report["verdict"]["caveats"][0]


def test_a_dead_address_is_named_and_no_cluster_is_started():
    with dead_host() as address:
        done = streamrace("load", "fake:fast", "--concurrency", 1, "--ray", address)
    assert done.returncode == 1
    assert f"Nothing answers at {address}" in done.stdout
