"""Every error that Driftline reports to a person. No message holds trace text or a secret."""


class DriftlineError(Exception):
    """Something that the user can put right. Commands print the message and exit with 2."""

    def __reduce__(self) -> tuple[object, ...]:
        """For a pool of processes. Pickle would call the class with the message, which some don't take."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class ConfigError(DriftlineError):
    """The config, or the environment that it names, is wrong."""


class InputError(DriftlineError):
    """A file or request can't be read at all."""


class NotFoundError(DriftlineError):
    """No incident, benchmark or item has that name."""


class ConflictError(DriftlineError):
    """The request is well formed, but doesn't fit the present state."""


class StoreError(DriftlineError):
    """The store can't be opened, read or written. What failed was rolled back, and may be tried again."""


class ServiceError(DriftlineError):
    """A service can't be reached, refuses the token, or doesn't answer like Driftline."""


class UnreadableError(DriftlineError):
    """One record can't be read. `reason` is a short code, fit for a metric label."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
