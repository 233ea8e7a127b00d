"""Prints the figures of docs/performance.md. Name parts to run only those."""

import os
import platform
import sys
import tempfile
import traceback
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path

from tools.bench import (
    assembly,
    crowded,
    export,
    feedback,
    files,
    growth,
    large,
    peers,
    receiving,
    redaction,
    replay,
    streaming,
    waiting,
)
from tools.servers.kafka import Kafka
from tools.servers.process import CACHE, MissingError

PARTS = {
    **{case: partial(streaming.kafka, case=case) for case in streaming.CASES},
    "scan": files.scan,
    "http": receiving.http,
    "redaction": redaction.redaction,
    "replay": replay.replay,
    "size": peers.size,
    "large": large.large,
    "crowded": crowded.crowded,
    "feedback": feedback.feedback,
    "waiting": waiting.waiting,
    "assembly": assembly.assembly,
    "export": export.export,
    **growth.PARTS,
}


class Bench:
    def __init__(self, stack):
        self._stack, self.folder = stack, Path(stack.enter_context(tempfile.TemporaryDirectory()))

    @cached_property
    def broker(self):
        return self._stack.enter_context(Kafka(self.folder))


def main(names):
    if unknown := set(names) - PARTS.keys():
        return f"unknown: {', '.join(unknown)}; the parts are {', '.join(PARTS)}"
    # Everything starts from cached bytecode, as it does once pip has installed it.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(CACHE / "bytecode")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.", end=" ")
    print("A plain number is traces for each CPU-second.\n")
    print("| measure | Driftline | beside | ratio | target |\n|---|---|---|---|---|", flush=True)
    failed = []
    with ExitStack() as stack:
        bench = Bench(stack)
        for name in names or PARTS:
            try:
                for row in PARTS[name](bench):
                    print(row, flush=True)
            except MissingError as error:
                print(f"| {name} | not run: {error} | | | |", flush=True)
            except Exception:
                traceback.print_exc()
                failed.append(name)
    return f"failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
