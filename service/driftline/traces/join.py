"""Puts together a call whose parts arrive apart."""

from driftline.traces.trace import Record


class Joiner:
    """`time` is when the call that was last fed to it took place."""

    def __init__(self) -> None:
        self.time = 0.0
        self._held: list[Record] = []

    def flush(self) -> list[Record]:
        """Everything that still waits, as it is."""
        held, self._held = self._held, []
        return held
