"""OTLP over HTTP, and what an idle service costs, beside Phoenix.

Phoenix binds a port on every interface, so all of this runs in a network namespace with only loopback.
"""

import fcntl
import json
import os
import socket
import sqlite3
import struct
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx

from tests.support.running import Service
from tools.bench import corpus, peers
from tools.bench.measure import Row, cpu, finish, medians, memory
from tools.servers.process import Server, free_port, program, wait_for

WARM_UP, IDLE_S = 200, 10


def _rate(server, count, done):
    """`done(n)` waits until n spans are stored."""

    def send(exports):
        for export in exports:
            headers = {"content-type": "application/x-protobuf"}
            client.post(f"{server.url}/v1/traces", content=export, headers=headers).raise_for_status()

    with httpx.Client(timeout=120) as client:
        send(corpus.otlp(WARM_UP))
        done(WARM_UP)
        exports, start = list(corpus.otlp(count, WARM_UP)), cpu(server.process.pid)
        send(exports)
        done(WARM_UP + count)
    return count / (cpu(server.process.pid) - start)


def _phoenix(folder):
    port = free_port()
    settings = {"PHOENIX_WORKING_DIR": str(folder), "PHOENIX_HOST": "127.0.0.1", "PHOENIX_PORT": str(port)}
    command = [peers.environment("phoenix") / "bin/python", "-I", "-m", "phoenix.server.main", "serve"]

    def stored():
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(folder / "phoenix.db")) as database:
            return database.execute("SELECT count(*) FROM spans").fetchone()[0]

    with Server(command, port, folder / "phoenix.log", os.environ | peers.NO_TELEMETRY | settings) as server:
        time.sleep(3)
        idle = memory(server.process.pid)
        rate = _rate(server, 1000, lambda n: wait_for(lambda: stored() == n, "Phoenix's spans", 600, 0.2))
    return {"phoenix": rate, "phoenix idle": idle}


def _ours(folder, per_hour, count):
    with Service(folder / f"{per_hour}", corpus.config(per_hour)) as service:
        pid = service.process.pid

        def done(n):
            wait_for(
                lambda: (s := service.status())["traces"]["read"] == n and not s["pending"], "spans", 600, 0.1
            )

        found = {"fresh": memory(pid), f"{per_hour}": _rate(service, count, done)}
        if per_hour == "all":
            return {"all": found["all"], "peak": memory(pid, "VmHWM")}
        start = cpu(pid)
        time.sleep(IDLE_S)
        return found | {"idle share": (cpu(pid) - start) / IDLE_S, "idle": memory(pid)}


def _run():
    with tempfile.TemporaryDirectory() as name:
        found = _phoenix(Path(name)) | _ours(Path(name), 120, 20_000) | _ours(Path(name), "all", 4000)
    return found | {f"{key} ratio": found[key] / found["phoenix"] for key in ("120", "all")}


def http(bench):
    peers.environment("phoenix")
    unshare = [program("unshare", "apt-get install util-linux"), "--net", "--map-root-user"]
    m = json.loads(finish(*unshare, sys.executable, "-m", __name__).output)
    beside = f"Phoenix: {m['phoenix']:,.0f}"
    for key, name, target in (("120", "default sampling", 10), ("all", "`per_hour: all`", 3)):
        ratio = m[f"{key} ratio"]
        yield Row(
            f"OTLP over HTTP, {name}",
            f"{m[key]:,.0f}",
            beside,
            f"{ratio:.1f} times",
            f"{target} times",
            ratio >= target,
        )
    yield Row("… memory at its peak", f"{m['peak']:.0f} MiB", "", "", "under 350 MiB", m["peak"] < 350)
    fresh, idle, theirs = m["fresh"], m["idle"], m["phoenix idle"]
    beside, share = f"Phoenix: {theirs:.0f}", fresh / theirs
    yield Row("memory, idle after the start", f"{fresh:.0f} MiB", beside, f"{share:.0%}", "50%", share <= 0.5)
    yield Row("… after work, with Presidio loaded", f"{idle:.0f} MiB", "", "", "under 260 MiB", idle < 260)
    yield Row("CPU, idle", f"{m['idle share']:.1%} of a core", "", "", "under 1%", m["idle share"] < 0.01)


def _loopback_up():
    set_flags, up_and_running = 0x8914, 0x49
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH14x", b"lo", up_and_running))


if __name__ == "__main__":
    _loopback_up()
    print(json.dumps(medians(_run)))
