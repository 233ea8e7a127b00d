"""Keeps a record that can't be read from costing anything but itself."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from driftline.errors import UnreadableError
from driftline.traces.trace import Rejection

P = ParamSpec("P")
T = TypeVar("T")


def attempt(read: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T | Rejection:
    try:
        return read(*arguments, **options)
    except UnreadableError as error:
        return Rejection(error.reason, str(error))
    except Exception as error:
        # A bug here must not stop a partition for good. The error's own message may quote the record.
        return Rejection(
            "decoder_error", f"beyond Driftline's decoder ({type(error).__name__}); please report it"
        )
