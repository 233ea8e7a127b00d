"""The evaluators that a config can name. Each registers itself, in its own file."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from driftline_evaluators import judges, rules
from driftline_evaluators.core import Role

_Class = TypeVar("_Class", bound=type)
_DefaultRole = Role | Callable[[dict[str, Any]], Role]

Replays = Literal["all", "of_calls", "runs", "none"]
"""Which replays an evaluator scores: all; all but a request's; only anchors and eval sets; or none."""


@dataclass(frozen=True)
class Entry:
    cls: type
    role: _DefaultRole
    version: int
    replays: Replays = "all"
    sees_redaction: bool = False


_ENTRIES: dict[str, Entry] = {}


def register(
    name: str,
    role: _DefaultRole = "correctness",
    version: int = 1,
    replays: Replays = "all",
    sees_redaction: bool = False,
) -> Callable[[_Class], _Class]:
    """Let a config ask for the class as `type: name`. Its constructor's arguments are its keys.

    Two arguments are filled in: `find`, the finder of personal data, and `model`, which makes it a judge.
    `role` may be a function of the arguments. Raise `version` when a correction changes a rule's scores,
    or which answers a judge is asked about. A rule `sees_redaction` if, whatever its settings, a stand-in
    may score otherwise than the value that it replaced.
    """

    def add(cls: _Class) -> _Class:
        if name in _ENTRIES:
            raise ValueError(f"two evaluators are registered as {name}")
        _ENTRIES[name] = Entry(cls, role, version, replays, sees_redaction)
        return cls

    return add


def registered() -> dict[str, Entry]:
    """All that the files under `rules` and `judges` register, by name."""
    for package in (rules, judges):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    return dict(sorted(_ENTRIES.items()))
