"""Everything that the API, the pages and the metrics ask of the private eval set."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from driftline.evalsets.items import Item
from driftline.evalsets.private import exports, importing
from driftline.evalsets.private.importing import Imported
from driftline.evalsets.private.marks import Marks
from driftline.evalsets.private.parts import Parts


class SetView(Struct, frozen=True):
    """`items` are the rows of an export."""

    benchmark: str
    version: int
    hash: str
    created_at: float
    canary: str
    items: list[dict[str, Any]]


class EvalSets:
    """Thread safe. A `number` of None is the latest version. Mistakes raise a DriftlineError."""

    def __init__(self, parts: Parts, on_forget: Callable[[], None]) -> None:
        self._parts, self._on_forget = parts, on_forget
        self.marks = Marks(parts.store, parts.hasher)
        self.sizes: dict[str, int] = {}

    def step(self) -> bool:
        """Made for a Worker."""
        self.sizes = {version.benchmark: version.size for version in self._parts.versions.all(kind="private")}
        return False

    def import_items(
        self, benchmark: str, items: Sequence[Item], examples: Sequence[Item] = (), *, redact: bool = False
    ) -> Imported:
        """`items` become the next version, and any `examples` the pool for few-shot prompts."""
        return importing.import_items(self._parts, self.marks, benchmark, items, examples, redact)

    def contents(self, benchmark: str, number: int | None = None, *, examples: bool = False) -> SetView:
        parts = self._parts
        version = parts.versions.get(parts.known(benchmark), "examples" if examples else "private", number)
        canary = parts.canary(benchmark)
        rows = [exports.exported(item, canary) for item in parts.versions.items(version).values()]
        return SetView(benchmark, version.number, version.hash, version.created_at, canary, rows)
