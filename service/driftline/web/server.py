"""Serves the app until SIGTERM or Ctrl-C."""

import signal
import socket

import uvicorn
from fastapi import FastAPI

from driftline.errors import ConfigError

GRACE_S = 10
KEEP_ALIVE_S = 120  # longer than proxies keep an idle connection, or they would send into a closing one


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise ConfigError(
            f"can't listen on {host}:{port}: {cause}; choose another --host or --port"
        ) from None
    # asyncio sets this only on sockets that it made. Without it, a reply's body waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def serve(api: FastAPI, listener: socket.socket) -> None:
    # No access log: a path or a query can hold a user's text.
    config = uvicorn.Config(
        api,
        log_config=None,
        access_log=False,
        lifespan="off",
        timeout_graceful_shutdown=GRACE_S,
        timeout_keep_alive=KEEP_ALIVE_S,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has stopped, which would skip the caller's clean-up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    server.run([listener])
