"""Follows the releases and model names in a series, and compares a new one with the one beside it.

Model names that have run side by side from the start are routes: the application sends each its own kind of
question, so their scores differ by design. Releases are compared from the start too.
"""

import math
import re

from msgspec import Struct
from msgspec.structs import replace

from driftline.drift.detection.comparison import Case, Comparison
from driftline.drift.detection.strata import stratum_of
from driftline.models.advice import family
from driftline.stats.detector import Mark
from driftline.store.samples import Scored
from driftline.traces import SampleFacts
from driftline.traces.sample import RELEASE_KEYS

FIELDS = ("release", "model")
OF_A_CALL = ("model", "system_prompt")  # the facets that are a planner's when a request ends with it
_NAMES = {*FIELDS, *RELEASE_KEYS}
UNLABELLED = ""
SETTLES_IN = 200  # samples
_GONE_AFTER, _GONE_AFTER_GAPS = 100, 12
_HELPS_FOR = 2000  # samples
_ODDS = 100.0
_SMOOTHING = 0.01
_MOST_KNOWN, _MOST_LIVE, _MOST_COMPARED = 24, 6, 3
_LINE = re.compile(
    r"(gpt|claude|gemini|gemma|llama|m[ia]\w*stral|qwen|deepseek|grok|kimi|glm|\bo(?=\d))"
    r"[-_ ]?(?:(?:haiku|sonnet|opus)-)?(\d)?(?:[.-]?(\d)(?![\db]))?"
)
_VARIANT = re.compile(r"(?<![a-z])(?:mini|nano|flash|lite|haiku|sonnet|opus)(?![a-z])|20\d\d-?\d\d-?\d\d")
_LONGEST = 20_000  # pairs, after which it is no canary any more


def odds_for(evaluators: int) -> float:
    """Each evaluator is another chance to blame a harmless canary, though most rules seldom fail."""
    return _ODDS * math.sqrt(max(1, evaluators))


class Version(Struct, array_like=True):
    """`first` and `last` count the series' samples. `gap` is how far apart its own usually are.

    A `standing` one is, or has been, a normal part of the traffic.
    """

    first: int
    last: int
    n: int = 0
    mean: float = 0.0
    gap: float = 1.0
    standing: bool = False
    route: bool = False
    accepted: bool = False

    def add(self, x: float, count: int) -> None:
        self.n += 1
        if self.n > 1:
            self.gap += max(0.1, 1 / (self.n - 1)) * (count - self.last - self.gap)
        self.mean += max(_SMOOTHING, 1 / self.n) * (x - self.mean)
        self.last = count

    def is_gone(self, count: int) -> bool:
        usual = self.gap if self.n > 3 else _GONE_AFTER
        return count - self.last > max(_GONE_AFTER, _GONE_AFTER_GAPS * usual)


class Canaries(Struct):
    """`versions` is by field and value. A comparison that found a fault stays until its end is taken.

    `helpers` has each family of models that prepares for another's answers, with the last sample of that.
    """

    count: int = 0
    versions: dict[str, dict[str, Version]] = {}
    comparisons: list[Comparison] = []
    helpers: dict[str, int] = {}

    def named(self, scored: Scored) -> Scored:
        """With the name under which its model answers, or with none if it may be an alias of any.

        A failed call has only the name that was asked for, and would pass for a model that always fails.
        That name stays where it is plainly of another model than those that answer.
        A request that ended with its planner has no model, and no prompt.
        """
        facts = scored.facts
        if facts.helpers or self.helpers:
            self._note_helpers(scored)
        if facts.cut_short and self._may_be_a_helpers(facts):
            facets = {name: v for name, v in facts.facets.items() if name not in OF_A_CALL}
            return scored._replace(facts=replace(facts, facets=facets, unanswered=True, planned_only=True))
        if not facts.unanswered or (asked := facts.facets.get("model")) is None:
            return scored
        known = self.versions.get("model", {})
        answering = [name for name in known if name and known[name].mean]
        if asked in answering or (answering and all(_is_another(asked, name) for name in answering)):
            return scored
        facets = {name: value for name, value in facts.facets.items() if name != "model"}
        if served := [name for name in answering if family(name) == family(asked)]:
            facets["model"] = max(served, key=lambda name: known[name].last)
        return scored._replace(facts=replace(facts, facets=facets))

    def add(self, scored: Scored, x: float, control: str, odds: float) -> None:
        """Give it what `named` has given."""
        self.count += 1
        facets = scored.facts.facets
        for name in FIELDS:
            if name in facets or (name in self.versions and not scored.facts.unanswered):
                self._see(name, facets.get(name, UNLABELLED), x, scored)
        if self.count == SETTLES_IN:
            self._settle(scored)
        if self.comparisons:
            self._compare(scored, x, control, odds)

    def accept(self, name: str, value: str) -> bool:
        """Have this version never tried again. Return whether it is known."""
        if version := self.versions.get(name, {}).get(value):
            version.accepted = True
        return version is not None

    def _note_helpers(self, scored: Scored) -> None:
        """None is forgotten during an outage."""
        for name in map(family, scored.facts.helpers):
            self.helpers[name] = max(scored.seq, self.helpers.get(name, 0))
        if not scored.facts.cut_short:
            self.helpers = {name: at for name, at in self.helpers.items() if scored.seq - at < _HELPS_FOR}

    def _may_be_a_helpers(self, facts: SampleFacts) -> bool:
        """Where a helper answers too, its rivals are spared the same requests, or they would seem worse."""
        known = self.versions.get("model", {})
        has_rival = any(name in known and known[name].mean for name in facts.helpers)
        return has_rival or family(facts.facets.get("model", "")) in self.helpers

    def _see(self, name: str, value: str, x: float, scored: Scored) -> None:
        if (known := self.versions.get(name)) is None:
            before = Version(1, self.count - 1, self.count - 1, standing=True)
            known = self.versions[name] = {UNLABELLED: before} if before.n else {}
        version = known.get(value)
        if version is None or (version.is_gone(self.count) and self._is_on_trial(version, known)):
            version = known[value] = Version(self.count, self.count)
            if len(known) > _MOST_KNOWN:
                del known[min(known, key=lambda each: known[each].last)]
            if self.count > SETTLES_IN and value != UNLABELLED:
                self._start(name, value, scored)
        version.add(x, self.count)

    def _is_on_trial(self, back: Version, known: dict[str, Version]) -> bool:
        """Of one that comes back. After a rollback it is tried again; an older one only has stragglers."""
        is_newest = all(each.first < back.first for each in known.values() if not each.is_gone(self.count))
        return not back.accepted and (not back.standing or (is_newest and not back.route))

    def _settle(self, scored: Scored) -> None:
        for name, known in self.versions.items():
            labelled = sorted(known.keys() - {UNLABELLED}, key=_natural)
            if name == "release" and len(labelled) > 1:
                # The one with clearly the most traffic is the stable one; of equals, the lowest number.
                most = max(known[value].n for value in labelled)
                stable = next(value for value in labelled if known[value].n >= 0.6 * most)
                known[stable].standing = True
                for value in (value for value in labelled if value != stable):
                    self._start(name, value, scored, stable)
                continue
            for value in labelled:
                known[value].standing, known[value].route = True, len(labelled) > 1

    def _start(self, name: str, canary: str, scored: Scored, stable: str | None = None) -> None:
        """Beside routes, it is held against the one that scores lowest, whose place it may be taking."""
        live = {
            v: each for v, each in self.versions[name].items() if v != canary and not each.is_gone(self.count)
        }
        running = sum(c.field_name == name and not (c.ended or c.alone) for c in self.comparisons)
        if not live or len(live) >= _MOST_LIVE or running >= _MOST_COMPARED:
            return
        if stable is None and len(routes := [value for value in live if live[value].route]) > 1:
            stable = min(routes, key=lambda value: live[value].mean)
        if stable is None:
            stable = min(live, key=lambda v: (live[v].n <= 3, max(live[v].gap, self.count - live[v].last)))
        began = Mark(scored.seq, scored.facts.trace_id, scored.facts.time)
        self.comparisons.append(Comparison(name, stable, canary, began))

    def _compare(self, scored: Scored, x: float, control: str, odds: float) -> None:
        facts = scored.facts
        # A benchmark may slice by the version itself.
        slices = (s for s in facts.slices if s.partition("=")[0].removeprefix("attributes.") not in _NAMES)
        traits = (*slices, *filter(None, (stratum_of(facts.topic), control)))
        mark, asker = Mark(scored.seq, facts.trace_id, facts.time), facts.conversation or facts.prompt
        for comparison in [each for each in self.comparisons if not each.ended]:
            name = comparison.field_name
            value = facts.facets.get(name, UNLABELLED)
            if value in (comparison.stable, comparison.canary) and not (
                asker and comparison.is_repeat(f"{asker[:12]}{value == comparison.canary:d}", self.count)
            ):
                setting = "".join(facts.facets.get(other, "") for other in FIELDS if other != name)
                comparison.add(value, Case(x, traits, setting), mark, odds)
            self._follow(comparison, scored)
        self.comparisons = [each for each in self.comparisons if each.worse_at or not each.ended]

    def _follow(self, comparison: Comparison, scored: Scored) -> None:
        known = self.versions[comparison.field_name]
        stable, canary = known.get(comparison.stable), known.get(comparison.canary)
        if comparison.ended:  # it has recovered, and may fail again
            self._start(comparison.field_name, comparison.canary, scored, comparison.stable)
        elif canary is None or canary.is_gone(self.count):
            comparison.ended = "rolled_back"
            if canary:
                canary.standing = False
        elif stable is None or stable.is_gone(self.count) or comparison.test.n >= _LONGEST:
            canary.standing, canary.route = True, bool(stable and stable.route)
            if comparison.worse_at is None:
                comparison.ended = "rolled_out"
            elif stable is None or stable.is_gone(self.count):
                comparison.alone, comparison.waiting, comparison.pending = True, [], []


def _is_another(asked: str, served: str) -> bool:
    """Whether it names a line, a generation, a size or a date that the other doesn't have.

    A deployment may have any name, and an alias says less than the name that answers.
    """
    asked, served = asked.lower(), served.lower()
    one, other = _LINE.search(asked), _LINE.search(served)
    if not (one and other):
        return False
    numbered = any(mine and mine != theirs for mine, theirs in zip(one.groups(), other.groups(), strict=True))
    return numbered or any(variant not in served for variant in _VARIANT.findall(asked))


def _natural(value: str) -> list[tuple[int, str]]:
    """Sorts 1.9 before 1.10."""
    return [(len(part), part) if part.isdigit() else (0, part) for part in re.split(r"(\d+)", value)]
