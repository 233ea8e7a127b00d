"""Which versions are compared, and how they are sampled."""

import random
from collections import Counter

import pytest

from driftline.drift.detection.canaries import Canaries
from driftline.drift.detection.comparison import Case, Comparison
from driftline.ingest.arms import arm_of
from driftline.ingest.budget import DRAWS, Budget
from driftline.stats.detector import Mark
from driftline.stats.pairs import PairTest
from driftline.store.samples import Scored
from driftline.traces import SampleFacts


def blamed(field, *phases, **facts):
    """A phase is a count, and (name, share, level) for each version. A fact is a function of the name."""
    rng, canaries, found = random.Random(1), Canaries(), set()
    for count, *versions in phases:
        for name, _, level in rng.choices(versions, [version[1] for version in versions], k=count):
            own = SampleFacts(
                "", facets={field: name} if name else {}, **{k: f(name, rng) for k, f in facts.items()}
            )
            canaries.add(Scored(canaries.count + 1, 0, "", own, 0), float(rng.random() < level), "", 100)
        found |= {(each.stable, each.canary) for each in canaries.comparisons if each.worse_at}
    return found


A, B = ("a", 0.7, 0.9), ("b", 0.3, 0.6)


@pytest.mark.parametrize(
    ("field", "phases", "expected"),
    [
        ("model", [(300, A), (800, A, B)], {("a", "b")}),
        ("release", [(1000, A, B)], {("a", "b")}),
        ("release", [(1000, ("1.9", 0.5, 0.9), ("1.10", 0.5, 0.6))], {("1.9", "1.10")}),
        ("release", [(300, ("", 1, 0.9)), (800, ("", 0.7, 0.9), B)], {("", "b")}),
        ("release", [(300, A), (3000, A, ("b", 0.3, 0.9)), (1200, A, B)], {("a", "b")}),
        ("release", [(300, A), (100, A, ("b", 0.3, 0.9)), (300, A), (800, A, B)], {("a", "b")}),
        ("model", [(300, A), (300, B), (300, A), (800, A, B)], {("a", "b")}),
        ("release", [(300, B), (500, A), (800, A, B)], set()),
        ("model", [(500, A, B), (1000, A, B, ("c", 0.3, 0.3))], {("b", "c")}),
        ("model", [(2000, A, B)], set()),
        ("model", [(500, A, B), (400, A), (1000, A, B)], set()),
        ("model", [(500, A, B), (1500, A, ("c", 0.3, 0.6))], set()),
        ("release", [(500, A), (1000, B)], set()),
        ("release", [(300, B), (1000, B, A)], set()),
    ],
    ids=[
        *("a new model", "releases from the start", "equal shares", "no label before", "goes bad later"),
        *(
            "a second try",
            "one after it had all the traffic",
            "stragglers of an older one",
            "beside routes",
            "routes",
            "a route returns",
            "a route is replaced",
            "a plain switch",
        ),
        "a better one",
    ],
)
def test_what_is_blamed(field, phases, expected):
    assert blamed(field, *phases) == expected


@pytest.mark.parametrize(
    "facts",
    [
        {"topic": lambda name, rng: 9 if name == "b" else rng.randrange(9)},
        {"slices": lambda name, rng: (f"tenant={name}",)},
        {"conversation": lambda name, rng: "one" if name == "b" else None},
    ],
    ids=lambda facts: next(iter(facts)),
)
def test_questions_that_only_the_new_version_gets_blame_nothing(facts):
    assert blamed("model", (300, A), (800, A, B), **facts) == set()


def test_equal_streams_seldom_reach_the_odds_and_the_interval_holds_the_truth():
    rng, reached, covered = random.Random(2), 0, 0
    for _ in range(200):
        test, most = PairTest(), 0.0
        for _ in range(100):
            test.add(rng.random() < 0.7, rng.random() < 0.7)
            most = max(most, test.evidence)
        reached, covered = reached + (most >= 10), covered + (test.interval[0] <= 0 <= test.interval[1])
    assert 0 < reached <= 20 and covered >= 184


def sample(arm_at, samplers=0):
    """Of 8 hours at 1,800 calls an hour, the last 4 hours' samples: number, probability, and if extra."""
    rng, kept = random.Random(3), []
    budget, *senders = (Budget("b", 120, lambda *_: {}, elastic=n > 0) for n in range(samplers + 1))
    for n in range(14_400):
        draw, time, arm = rng.randrange(DRAWS), 2.0 * n, arm_at(n, n % 20 == 0)
        sender = senders[n // 20 % samplers] if senders else None
        sent = sender.admit(draw, time, (), 1.0, arm) if sender else 1.0
        if sent and (chance := budget.admit(draw, time, (), sent, arm)) and n >= 7200:
            extra = budget.is_extra(draw, time) or bool(sender and sender.is_extra(draw, time))
            kept.append((n, chance, extra))
    return kept


@pytest.mark.parametrize("samplers", [0, 2])
@pytest.mark.parametrize("new", [arm_of("2", "m"), arm_of("1", "n")], ids=["release", "model"])
def test_a_canary_gets_its_part_of_the_budget_with_right_weights(new, samplers):
    kept = sample(lambda n, small: new if small and n > 4000 else arm_of("1", "m"), samplers)
    small = [each for each in kept if each[0] % 20 == 0]
    assert (len(kept), len(small)) == pytest.approx((480, 190), rel=0.2)
    assert sum(1 / chance for _, chance, _ in small) == pytest.approx(360, rel=0.15)
    assert sum(1 / chance for _, chance, _ in kept) == pytest.approx(7200, rel=0.15)
    usual = Counter(n % 20 == 0 for n, _, extra in kept if not extra)
    assert usual[True] / usual.total() == pytest.approx(0.05, abs=0.03)


@pytest.mark.parametrize(
    "arm_at",
    [
        lambda n, small: arm_of("1" if n < 9010 else "2", "m"),
        lambda n, small: arm_of("1", "large" if small else "m"),
        lambda n, small: arm_of(str(n), "m"),
    ],
    ids=["a plain switch", "routes", "a release for each trace"],
)
def test_without_a_canary_the_draw_is_as_without_arms(arm_at):
    assert sample(arm_at) == sample(lambda n, small: "")


def test_a_comparison_that_was_stored_without_turns_is_measured_from_its_start():
    comparison = Comparison("release", "a", "b", Mark(1))
    for _ in range(60):
        comparison.test.add(1.0, 0.0)
    comparison.add("a", Case(1.0), Mark(200), 100)
    assert (comparison.worse_at, comparison.began, comparison.test.n) == (Mark(200), Mark(1), 60)
