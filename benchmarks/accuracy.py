"""How far our times are from the paced server's own log, beside a bare socket's in the same run."""

import json
import selectors
import socket
import subprocess
import time
from urllib.parse import urlsplit

from rig import STREAMRACE, Errors, Pacer, arguments, pacer, saved_arrivals, scratch_home, spread, terminal

SCRIPT = "ttft200-jitter50-gap10-n100"


def bare_round(server: Pacer, streams: int) -> dict[str, list[float]]:
    """The floor: a stamp for each read, and all parsing left until the end."""
    address = urlsplit(server.url)
    body = json.dumps({"model": SCRIPT}).encode()
    request = b"POST /v1/chat/completions HTTP/1.1\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)
    sockets = [socket.create_connection((address.hostname, address.port)) for _ in range(streams)]
    logs: list[tuple[float, list[tuple[float, bytes]]]] = []
    with selectors.DefaultSelector() as selector:
        for connection in sockets:
            logs.append((time.perf_counter(), []))
            connection.sendall(request)
            selector.register(connection, selectors.EVENT_READ, logs[-1][1])
        while selector.get_map() and (ready := selector.select(10)):
            for key, _ in ready:
                data = key.fileobj.recv(1 << 16)
                key.data.append((time.perf_counter(), data))
                if not data or b"[DONE]" in data:
                    selector.unregister(key.fileobj)
                    key.fileobj.close()
    return {
        b"".join(data for _, data in reads).split(b'"id": "')[1].split(b'"')[0].decode(): [
            (at - sent) * 1000 for at, data in reads for _ in range(data.count(b'"content": " the'))
        ]
        for sent, reads in logs
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--lanes", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    rows: dict[str, Errors] = {}
    with scratch_home() as home, pacer(options.pacer) as server:
        floor = [bare_round(server, options.lanes) for _ in range(options.rounds)]
        rows["bare socket"] = server.errors({key: times for each in floor for key, times in each.items()})

        saved = home / "run.jsonl"
        race = [
            *server.lanes(options.lanes, SCRIPT),
            "-p",
            "Go",
            "--rounds",
            str(options.rounds),
            "--save",
            str(saved),
        ]
        subprocess.run(
            [*STREAMRACE, "run", *race, "--json"], stdout=subprocess.DEVNULL, check=True, timeout=300
        )
        rows["streamrace run"] = server.errors(saved_arrivals(saved))

        with terminal([*STREAMRACE, *race, "--exit"]) as screen:
            screen.read(300)
        rows["with the dashboard"] = server.errors(saved_arrivals(saved))

    print(f"Error in ms, median / p99, over {options.rounds} rounds of {options.lanes} streams")
    print(f"{'':20}{'first token':>16}{'chunk gap':>16}")
    for name, errors in rows.items():
        print(f"{name:20}{spread(errors.first_token_ms):>16}{spread(errors.gap_ms):>16}")
    print("Targets with the dashboard: first token, median at most 2; chunk gap, p99 at most 3.")


if __name__ == "__main__":
    main()
