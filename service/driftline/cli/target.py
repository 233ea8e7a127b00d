"""The options that every command on stored data has, declared once."""

import inspect
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from driftline.cli import options
from driftline.errors import ConfigError

if TYPE_CHECKING:
    from rich.console import Console

    from driftline.config import Config
    from driftline.library.client import Client
    from driftline.library.connection import Connection

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass
class Target:
    """Where the data is, and whether a program or a person reads the result."""

    config: options.ConfigPath = None
    data_dir: options.DataDir = options.DEFAULT_DATA_DIR
    url: options.Url = None
    as_json: options.Json = False

    @cached_property
    def settings(self) -> "Config":
        from driftline.config import load_config

        return load_config(self.config)

    def connect(self, **how: Any) -> AbstractContextManager["Connection"]:
        from driftline.library.connection import connect

        return connect(self.url, self.data_dir, self._unless_broken(), **how)

    def client(self) -> "Client":
        """The config is only checked: the store knows what was last watched."""
        from driftline.library.client import Client

        self._unless_broken()
        return Client(self.url) if self.url else Client(data_dir=self.data_dir)

    def _unless_broken(self) -> "Config | None":
        """A broken file must not stand between the person on call and a service, which has its own config."""
        from driftline.store.owner import serving_at

        try:
            return self.settings
        except ConfigError as error:
            if not (self.url or serving_at(self.data_dir)):
                raise
            log.warning("%s; the service is asked all the same", error)
            return None

    def call(self, shape: type[T], method: str, path: str, **request: Any) -> T:
        with self.connect() as connection:
            return connection.call(shape, method, path, **request)

    def show(self, result: T, for_a_person: Callable[["Console", T], None]) -> None:
        from driftline.cli.terminal import console, print_json

        if self.as_json:
            print_json(result)
        else:
            for_a_person(console(), result)


def with_target(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees Target's fields in place of the command's first parameter, which gets them as a Target."""
    shared = inspect.signature(Target).parameters
    _, *own = inspect.signature(command).parameters.values()

    def run(**given: Any) -> None:
        command(Target(*map(given.pop, shared)), **given)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return run
