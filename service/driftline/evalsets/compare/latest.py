"""Each model's newest scores on the eval sets, kept at hand so that a scrape needn't read the store."""

from msgspec import Struct

from driftline.evalsets.compare.scores import estimate, item_means
from driftline.evalsets.runs import Run, Runs, finished_private
from driftline.stats.intervals import Estimate


class Standing(Struct, frozen=True):
    run: Run
    scores: dict[str, Estimate]


class Latest:
    """Made for a Worker. `standings` is replaced whole."""

    def __init__(self, runs: Runs) -> None:
        self._runs, self._seen = runs, (-1, -1)
        self.standings: list[Standing] = []

    def step(self) -> bool:
        if (now := (self._runs.revision, self._runs.edits)) != self._seen:
            done = [run for run in finished_private(self._runs) if run.protocol]
            newest = {(run.version.benchmark, run.model): run for run in done}
            known = {s.run.number: s for s in self.standings} if now[1] == self._seen[1] else {}
            self.standings = [known.get(run.number) or self._standing(run) for run in newest.values()]
            self._seen = now
        return False

    def _standing(self, run: Run) -> Standing:
        cells = self._runs.cells(run)
        return Standing(run, {name: estimate(item_means(cells, name).values()) for name in run.evaluators})
