"""Makes of the samples that several samplers sent those that one process would have stored."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial

import msgspec
from msgspec.structs import replace

from driftline.config import SERVED, Config, Plan
from driftline.feedback.budget import Thinning
from driftline.feedback.notes import KEYS, Notes
from driftline.ingest.arms import arm_of
from driftline.ingest.budget import DRAWS
from driftline.ingest.relay.envelope import (
    UNREADABLE,
    FeedbackEnvelope,
    SampleEnvelope,
    Terms,
    masked,
    terms_of,
)
from driftline.ingest.relay.mismatches import Kind
from driftline.ingest.sampling import Sampling
from driftline.ingest.sink import Sink
from driftline.ingest.unsampled import counted, summed
from driftline.privacy import Hasher
from driftline.traces import Counts, Sample
from driftline.traces.sample import without_text
from driftline_evaluators import Score

MISMATCHED = Score.unscored("config_mismatch")
_decode = msgspec.json.Decoder(Sample).decode


class Thinner:
    def __init__(
        self,
        config: Config,
        sink: Sink,
        hasher: Hasher,
        report: Callable[[Kind, str], None],
        plans: Callable[[], Mapping[str, Plan]] = dict,
    ) -> None:
        self._plans = plans
        self._hasher, self._report = hasher, report
        self.sampling = Sampling(config, sink)
        self._thinned: dict[str, Counts] = {}
        """By benchmark, the rules' results since its last sample was kept."""
        self.configure(config)

    def configure(self, config: Config) -> None:
        self._terms = cache(partial(terms_of, config))
        self.sampling.configure(config)
        self._stubs = {name: Thinning(b.feedback.per_hour) for name, b in config.benchmarks.items()}
        self._thinned = {}

    def store(self, envelopes: Iterable[tuple[str, SampleEnvelope | FeedbackEnvelope]]) -> Counter[str]:
        """Each comes with its position. Return the outcomes; after a StoreError, offer the same again."""
        outcomes: Counter[str] = Counter()
        samples, touched, thinned, notes = [], set(), dict(self._thinned), Notes()
        for position, envelope in envelopes:
            if isinstance(envelope, FeedbackEnvelope):
                touched |= self._add_notes(position, envelope.notes, notes)
                continue
            touched.add(envelope.benchmark)
            if (sample := self._open(position, envelope)) is None:
                outcomes["unreadable"] += 1
                continue
            sample = self._reconcile(sample, envelope.terms)
            counts = summed(thinned.pop(sample.benchmark, {}), sample.facts.unsampled)
            if kept := self._thin(sample, envelope, counts):
                samples.append(kept)
            else:
                values = [score.value for score in sample.scores.values()]
                thinned[sample.benchmark] = counted(counts, sample.scores, [values])
                outcomes["thinned"] += 1
        outcomes["duplicate"] = self.sampling.write(samples, touched, notes=notes or None)
        self._thinned = thinned
        outcomes["stored"] = len(samples) - outcomes["duplicate"]
        return outcomes

    def _add_notes(self, position: str, sent: Notes, notes: Notes) -> set[str]:
        """Add what concerns this scorer's benchmarks, and return those."""
        if not (all(stub.is_sound for stub in sent.stubs) and all(one.is_sound for one in sent.remarks)):
            self._report("unreadable", f"skipped {position}: its feedback can't be read")
            return set()
        over = Counter({name: n for name, n in sent.over_budget.items() if name in self._stubs})
        for stub in (stub for stub in sent.stubs if stub.benchmark in self._stubs):
            # Each sampler has kept the whole budget of what it read.
            if self._stubs[stub.benchmark].keeps(stub.time, stub.id / KEYS) or stub.sample:
                stub.slices = self.sampling.benchmarks[stub.benchmark].slicer.bounded(stub.slices, stub.time)
                notes.stubs.append(stub)
            else:
                over[stub.benchmark] += 1
        notes.remarks += sent.remarks
        notes.over_budget = dict(over + Counter(notes.over_budget))
        return {stub.benchmark for stub in sent.stubs} & self._stubs.keys()

    def _open(self, position: str, envelope: SampleEnvelope) -> Sample | None:
        try:
            sample = _decode(envelope.sample)
            if sample.benchmark == envelope.benchmark and _is_sound(sample):
                return sample
        except UNREADABLE:
            pass
        self._report("unreadable", f"skipped {position}: its sample can't be read")
        return None

    def _reconcile(self, sample: Sample, theirs: Terms) -> Sample:
        """Keep all of a sample that means the same under this scorer's config."""
        ours, differences = self._terms(sample.benchmark), []
        if theirs == ours:
            return sample
        # Another version of a rule will do, unless it is known to score this benchmark otherwise.
        plan = self._plans().get(sample.benchmark)
        moved = {s.evaluator for s in plan.series if s.model == SERVED and s.comparable_from} if plan else ()
        other = [
            name
            for name, rule in ours.rules.items()
            if theirs.rules.get(name) != rule
            or (name in moved and theirs.versions.get(name, 1) != ours.versions[name])
        ]
        if not other and replace(theirs, versions=ours.versions) == ours:
            return sample
        if theirs.selection != ours.selection:
            differences.append("match, slices or per_hour")
        if other:
            differences.append(f"the evaluators {', '.join(other)} (left unscored)")
        if theirs.privacy != ours.privacy:
            differences.append("privacy (the text is dropped)")
            sample = without_text(sample)
        about = "; ".join(differences) or "evaluators that this scorer doesn't have"
        self._report("config", f"a sampler's config for {sample.benchmark} differs from this one in {about}")
        scores = {name: score for name, score in sample.scores.items() if name in ours.rules}
        counts = {
            name: own for name, own in sample.facts.unsampled.items() if name in scores and name not in other
        }
        facts = replace(sample.facts, unsampled=counts)
        return replace(sample, facts=facts, scores=scores | dict.fromkeys(other, MISMATCHED))

    def _thin(self, sample: Sample, envelope: SampleEnvelope, counts: Counts) -> Sample | None:
        facts, draw = sample.facts, masked(envelope.masked_draw, sample.identity, self._hasher)
        arm = arm_of(facts.facets.get("release", ""), facts.facets.get("model", "unknown"))
        probability, slices = self.sampling.admit(
            sample.benchmark, draw, envelope.moment, facts.slices, facts.probability, arm
        )
        if not probability:
            return None
        extra = facts.extra or self.sampling.is_extra(sample.benchmark, draw, envelope.moment)
        facts = replace(facts, slices=slices, probability=probability, unsampled=counts, extra=extra)
        return replace(sample, facts=facts)


def _is_sound(sample: Sample) -> bool:
    """One record that the store refuses would hold up all that follow it."""
    identity, values = sample.identity, (s.value for s in sample.scores.values() if s.value is not None)
    return (
        len(identity) == 32
        and not identity.strip("0123456789abcdef")
        and 1 / DRAWS <= sample.facts.probability <= 1
        and sample.facts.counts_add_up
        and all(0 <= value <= 1 for value in values)
    )
