"""Did the application change? Compares models, releases, prompts and settings around a change point."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile

from msgspec import Struct

from driftline.drift.diagnosis.facts import Cause
from driftline.drift.diagnosis.settings import LATEST, SEEN, USUAL, Setting
from driftline.stats.arrivals import nearest_arrival
from driftline.stats.intervals import wilson
from driftline.store.samples import Scored
from driftline.traces.sample import SETTINGS

SHARE_GAIN = 0.20
_MOST_VALUES, _SETTLED, _ALONE, _ROLLED_OUT, _FAILED_OVER = 200, 0.5, 0.9, 0.95, 0.8
_FEWEST, _APART, _FIRST, _PROVEN = 20, 30, 100, 120  # samples
LONG_BEFORE = 6000  # samples
_LIKELY, _SURE = 3, 20  # odds

CAUSE = Cause("release", 20, "")
"""It holds while an incident has `changes`, which say it in their own words. Each score updates them."""


class Change(Struct, frozen=True, rename={"old": "from", "new": "to"}):
    field: str
    old: str | None
    new: str


class Facets(Struct):
    """For each field and value: its share before the change point, and its [count, total score] since.

    `first` has the values that took over from a settled one as the fall began, and `totals_before` the
    [count, total score] of those that were common just before it. Where releases come often, only one that
    is `timed` can be at fault. While that is `doubtful`, it is named only for a fall that has lasted.
    `neighbours` are system prompts that have long run beside others, as tenants' do.
    `routes` are such models.
    """

    before: dict[str, dict[str, float]] = {}
    since: dict[str, dict[str, list[float]]] = {}
    n: int = 0
    comparable: bool = False
    totals_before: dict[str, dict[str, list[float]]] = {}
    first: dict[str, list[str]] = {}
    timed: list[Change] | None = None
    doubtful: bool = False
    neighbours: list[str] = []
    settings: dict[str, Setting] = {}
    routes: list[str] = []

    @classmethod
    def around(
        cls,
        before: Sequence[Scored],
        since: Sequence[Scored],
        long_before: Callable[[], Sequence[Scored]] = tuple,
    ) -> "Facets":
        """`long_before` reads further back than `before`, to before a rollout that was under way by then."""
        known = [scored for scored in before if scored.value is not None]
        facets = cls(comparable=bool(known))
        counts = Counter(pair for scored in known for pair in scored.facts.facets.items())
        for (name, value), count in counts.most_common(_MOST_VALUES):
            facets.before.setdefault(name, {})[value] = count / len(known)
        past = long_before() or known
        facets.settings = {name: Setting.of(name, known, past) for name in SETTINGS}
        if facets._commonest("system_prompt") < _ALONE:
            facets.neighbours = _long_in_use("system_prompt", past)
        facets.routes = [
            name for name in _long_in_use("model", past) if name in facets.before.get("model", ())
        ]
        latest = known[-LATEST:]
        counts = Counter(pair for scored in latest for pair in scored.facts.facets.items())
        for (name, value), count in counts.items():
            if count >= _APART:
                # A release gets every kind of question, so one that has the traffic has all of its record.
                record = known if name == "release" and count >= _PROVEN else latest
                own = [s.value or 0.0 for s in record if s.facts.facets.get(name) == value]
                facets.totals_before.setdefault(name, {})[value] = [len(own), sum(own)]
        for scored in since:
            if scored.value is not None:
                facets.add(scored.facts.facets, scored.value)
        if _keep_coming(known, facets.before.get("release", {})):
            both = known + [s for s in since if s.value is not None][: len(known)]
            releases = [s.facts.facets.get("release") for s in both]
            old, new, odds = nearest_arrival([s.value or 0.0 for s in both], releases)
            facets.timed, facets.doubtful = [Change("release", old, new)] * (odds >= _LIKELY), odds < _SURE
        return facets

    def add(self, sample: Mapping[str, str], score: float) -> None:
        self.n += 1
        for name, setting in self.settings.items():
            setting.add(sample.get(name, ""))
        for name, value in sample.items():
            values = self.since.setdefault(name, {})
            tally = values.setdefault(value, [0, 0.0])
            tally[0] += 1
            tally[1] += score
            if len(values) > _MOST_VALUES:  # as when each call has a prompt of its own
                self.since[name] = dict(
                    sorted(values.items(), key=lambda item: -item[1][0])[: _MOST_VALUES // 2]
                )
        if self.n == _FIRST:
            settled = filter(self.was_settled, self.before)
            self.first = {name: gained for name in (*settled, *SETTINGS) if (gained := self._gained(name))}

    def changes(self, earlier_mean: float, *, lasted: bool = True) -> list[Change]:
        """The values that gained much of the traffic, and score below the earlier mean.

        A release that follows the one with which the fall began keeps its fault, and doesn't take the blame.
        """
        found = []
        for name, values in self.since.items() if self.comparable else ():
            if name == "release" and self.timed is not None:
                found += self.timed if lasted or not self.doubtful else []
                continue
            level = sum(total for _, total in values.values()) / sum(count for count, _ in values.values())
            first = [v for v in self.first.get(name, ()) if self._is_at_fault(name, v, earlier_mean)]
            first = [v for v in first if values[v][1] / values[v][0] <= (earlier_mean + level) / 2]
            named = first or [v for v in self._gained(name) if self._is_at_fault(name, v, earlier_mean)]
            found += [Change(name, self._replaced(name, value), value) for value in named]
        return found

    def was_settled(self, name: str) -> bool:
        """Whether one value had most of the traffic before the change point."""
        return name in self.before and self._commonest(name) >= _SETTLED

    def _gained(self, name: str) -> list[str]:
        before, values = self.before.get(name, {}), self.since.get(name, {})
        return [v for v, (n, _) in values.items() if n / self.n - before.get(v, 0.0) >= SHARE_GAIN - 1e-9]

    def _is_at_fault(self, name: str, value: str, earlier_mean: float) -> bool:
        count, total = self.since[name].get(value, (0, 0.0))
        if not count or total / count >= earlier_mean:
            return False
        halfway = (earlier_mean + total / count) / 2
        return (
            not self.fell_too(name, self._replaced(name, value), halfway)
            and not self._was_fine(name, value, halfway)
            and not self._fell_before(name, value, halfway)
            and (name != "system_prompt" or self._is_new_prompt(value))
            and (name not in SETTINGS or self._is_new_setting(name, value))
        )

    def _is_new_prompt(self, prompt: str) -> bool:
        """A neighbour that has put all the others out of use was on trial."""
        if prompt in self.neighbours and self.since["system_prompt"][prompt][0] < _ROLLED_OUT * self.n:
            return False
        # Prompts that each had their own documents all become one when the documents go missing.
        return self._commonest("system_prompt") >= USUAL

    def _is_new_setting(self, name: str, value: str) -> bool:
        setting, old = self.settings.get(name), self._replaced(name, value)
        if setting is None or value in setting.familiar or not setting.has_dropped(old or ""):
            return False
        # One that first appears later in the fall may only be recorded now.
        return old is not None or value in self.first.get(name, ())

    def _was_fine(self, name: str, value: str, level: float) -> bool:
        """Whether it had the traffic before the fall, and scored clearly over halfway to its present level.

        A route's record on its own kind of question says nothing of the rest.
        """
        count, total = self.totals_before.get(name, {}).get(value, (0, 0.0))
        return count >= _PROVEN and wilson(total / count, count)[0] > level

    def _fell_before(self, name: str, value: str, level: float) -> bool:
        """Whether its forerunners have had many samples of the fall, and are clearly under `level`.

        Other models and prompts may be for harder questions, so only one that had most of them counts, and
        not against one that was there as the fall began: the hard questions may be all that it has kept.
        """
        if name != "release" and value in self.first.get(name, ()):
            return False
        forerunners = takewhile(lambda item: item[0] != value, self.since[name].items())
        shares = self.before.get(name, {})
        earlier = [tally for v, tally in forerunners if name == "release" or shares.get(v, 0) > _SETTLED]
        count = sum(n for n, _ in earlier)
        return count >= _FIRST and wilson(sum(total for _, total in earlier) / count, count)[1] < level

    def is_rerouting(self, change: Change) -> bool:
        """Whether it is to a model that has long had some of the traffic and hasn't nearly all now."""
        is_route = change.field == "model" and change.new in self.routes
        return is_route and self.since["model"][change.new][0] < _FAILED_OVER * self.n

    def came_apart(self, change: Change, earlier_mean: float) -> bool:
        """Whether it came clearly before the fall began, or after."""
        since = self.since.get(change.field, {})
        (n, total), (old_n, old_total) = (since.get(v or "", (0, 0.0)) for v in (change.new, change.old))
        after = old_n >= _FEWEST and n > 0 and old_total / old_n < (earlier_mean + total / n) / 2
        return after or change.new in self.totals_before.get(change.field, {})

    def fell_too(self, name: str, value: str | None, level: float) -> bool:
        """Whether this value still has much of the traffic, and scores under `level`."""
        count, total = self.since.get(name, {}).get(value or "", (0, 0.0))
        return count >= max(_FEWEST, SHARE_GAIN * self.n) and total / count < level

    def _commonest(self, name: str) -> float:
        """The largest share of a value before the change point. A field that was absent had no variety."""
        return max(self.before.get(name, {}).values(), default=1.0)

    def _replaced(self, name: str, by: str) -> str | None:
        """The value that lost the most, or None when the field was mostly absent."""
        before, since = self.before.get(name, {}), self.since[name]
        losses: dict[str | None, float] = {
            v: share - since.get(v, [0])[0] / self.n for v, share in before.items() if v != by
        }
        if (filled := sum(count for count, _ in since.values()) / self.n - sum(before.values())) > 1e-9:
            losses[None] = filled
        return max(losses, key=losses.__getitem__, default=None)


def _long_in_use(name: str, past: Sequence[Scored]) -> list[str]:
    early = Counter(scored.facts.facets.get(name) for scored in past[: len(past) // 2])
    return [value for value, n in early.items() if value and n >= SEEN]


def _releases(scores: Sequence[Scored]) -> set[str]:
    return set(filter(None, (scored.facts.facets.get("release") for scored in scores)))


def _keep_coming(before: Sequence[Scored], shares: Mapping[str, float]) -> bool:
    return (
        max(shares.values(), default=1.0) < _SETTLED
        and len(_releases(before)) - len(_releases(before[:_FIRST])) >= 2
    )
