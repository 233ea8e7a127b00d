"""What is and isn't put down to a release, through the product's series, journal and severity."""

import random

import numpy as np
import pytest

from driftline.config import SERVED
from driftline.drift.detection.canaries import Canaries
from driftline.drift.diagnosis.causes.release import Change, Facets
from driftline.drift.diagnosis.inputs.evidence import Evidence
from driftline.stats.paired import Difference
from driftline.store.samples import Scored
from driftline.traces import SampleFacts
from tests.drift.test_lasting import by_topic, played, scores
from tools.study.rig import Rig

DATED = "gpt-4o-2024-08-06"


@pytest.mark.parametrize(
    ("answers_as", "fails_as", "changes"),
    [
        (lambda n: DATED, "gpt-4o", []),
        (lambda n: DATED, "my-deployment", []),
        (lambda n: DATED, "GPT4o-prod-eastus2", []),
        (lambda n: "claude-sonnet-4-5-20250929", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", []),
        (
            lambda n: DATED if n < 2000 else "gpt-5-2026-01-01",
            "gpt-5",
            [Change("model", DATED, "gpt-5-2026-01-01")],
        ),
    ],
    ids=["an alias", "a deployment", "one named for its model", "Bedrock's id", "a new model that fails"],
)
def test_failed_calls_are_no_model_of_their_own(answers_as, fails_as, changes):
    values = scores((2000, 0.99), (400, 0.6))
    rig = played(
        values,
        facets=lambda n: {"model": answers_as(n) if values[n] else fails_as},
        unanswered=lambda n: not values[n],
    )
    assert rig.served.changes == changes
    assert not any(each.worse_at for each in rig.series[SERVED].state.canaries.comparisons)


@pytest.mark.parametrize(
    "name", ["claude-typo", "gpt-5", "gpt-4.1", "gpt-4o-mini", "o3-mini", "gpt-4o-2024-11-20"]
)
def test_a_canary_that_is_plainly_another_model_is_blamed_though_it_never_answers(name):
    failed = [n >= 1100 and n % 10 == 0 for n in range(2500)]
    rig = played(
        1.0 - np.array(failed),
        facets=lambda n: {"model": name if failed[n] else DATED},
        unanswered=failed.__getitem__,
    )
    assert [each.canary for each in rig.series[SERVED].state.canaries.comparisons if each.worse_at] == [name]


@pytest.mark.parametrize(
    ("releases", "blamed"),
    [
        ({0: "v1", 2000: "v2", 2200: "v3"}, [Change("release", "v1", "v2")]),
        ({0: "v1", 1400: "v2"}, []),
        ({0: "v1", 2200: "v2"}, []),
    ],
    ids=["a later one keeps the fault", "it was fine for hours", "it came after the fall"],
)
def test_the_release_that_is_named_is_the_one_with_which_the_fall_began(releases, blamed):
    values = scores((2000, 0.9), (1500, 0.7))
    rig = played(values, facets=lambda n: {"release": releases[max(at for at in releases if at <= n)]})
    assert rig.served.changes == blamed


def test_a_slight_fall_is_held_against_the_whole_record_of_a_release():
    rig = played(scores((4000, 0.9), (2500, 0.81)), facets=lambda n: {"release": "v1" if n < 3400 else "v2"})
    assert rig.served.changes == []


@pytest.mark.parametrize(
    ("every", "falls_at", "level", "blamed"),
    [
        (100, 2000, 0.3, [Change("release", "r19", "r20")]),
        (400, 2000, 0.5, [Change("release", "r4", "r5")]),
        (100, 2040, 0.3, []),
        (400, 2080, 0.5, []),
    ],
    ids=["with one of many", "with one of several", "between two of many", "of several"],
)
def test_where_releases_keep_coming_only_one_that_came_with_the_fall_is_named(every, falls_at, level, blamed):
    rig = Rig()
    for since in (200, 1200):
        values = scores((falls_at, 0.9), (since, level))
        played(values, rig=rig, facets=lambda n: {"release": f"r{n // every}"})
        assert rig.served.changes == blamed


def test_a_release_that_fits_the_fall_only_roughly_is_named_once_that_has_lasted():
    before = [Scored(n, float(n % 10 > 0), "", labelled(n), 0) for n in range(1000)]
    since = [
        Scored(n, float(n % 10 not in (0, 3, 6) or n < 1005), "", labelled(n), 0) for n in range(1000, 1150)
    ]
    facets = Facets.around(before, since)
    assert (facets.changes(0.9, lasted=False), facets.changes(0.9)) == ([], [Change("release", "r4", "r5")])


def labelled(n):
    return SampleFacts("", facets={"release": f"r{n // 200}"})


def test_a_route_that_gets_all_the_traffic_is_not_cleared_by_its_own_easy_share():
    rng = np.random.default_rng(1)
    easy, moved = rng.random(2200) < 0.3, np.arange(2200) >= 1600
    values = (rng.random(2200) < np.where(easy, 0.95, np.where(moved, 0.62, 0.9))).astype(float)
    rig = played(values, facets=lambda n: {"model": "small" if easy[n] or moved[n] else "large"})
    assert rig.served.changes == [Change("model", "large", "small")]


@pytest.mark.parametrize("seed", [1, 3, 5, 6])
def test_a_page_closes_after_the_rollback_though_the_mix_had_got_harder_before(seed):
    rng, n = np.random.default_rng(seed), np.arange(5200)
    hard, bad = rng.random(9000)[:5200] < np.where(n < 3000, 0.2, 0.55), (n >= 4000) & (n < 4600)
    values = (rng.random(5200) < np.where(hard, 0.55, 0.95) - 0.15 * bad).astype(float)
    rig = played(values, topic=lambda k: int(hard[k]), facets=lambda k: {"release": "v2" if bad[k] else "v1"})
    assert [(i.severity, i.closed_by) for i in rig.journal.all.values()] == [("page", "recovered")]


@pytest.mark.parametrize(
    ("during", "after", "incidents"),
    [
        (0.55, 0.73, [(["release"], "rolled_back"), (["unverified"], None)]),
        (0.3, 0.73, [(["release"], "recovered"), (["unverified"], None)]),
        (0.7, 0.7, [(["unverified"], None)]),
    ],
    ids=["a part of the fall", "most of it", "none of it"],
)
def test_what_a_rollback_leaves_is_not_the_fault_of_either_release(during, after, incidents):
    values = scores((2000, 0.87), (600, during), (1500, after))
    rig = played(values, facets=lambda n: {"release": "v2" if 2000 <= n < 2600 else "v1"})
    assert [(i.causes, i.closed_by) for i in rig.journal.all.values()] == incidents


def test_a_release_whose_rollback_did_not_help_is_not_blamed_when_the_fault_eases_later():
    values = scores((2000, 0.9), (1200, 0.6), (2000, 0.76))
    rig = played(values, facets=lambda n: {"release": "v2" if 2000 <= n < 2400 else "v1"})
    assert [(i.severity, i.causes, i.closed_by) for i in rig.journal.all.values()] == [
        ("page", ["unverified"], None)
    ]


def test_a_fall_that_is_mostly_the_mix_does_not_recover_while_it_lasts():
    """Topics are never pure: here the hard one also gets somewhat harder as it grows."""
    values, hard = by_topic(3000, 6000)
    values[3000:][hard[3000:]] = scores((hard[3000:].sum(), 0.15))
    rig = played(values, topic=lambda n: int(hard[n]))
    assert [incident.closed_by for incident in rig.journal.all.values()] == [None]
    values, hard = np.append(values, by_topic(2000, 2000)[0]), np.append(hard, by_topic(2000, 2000)[1])
    played(values, rig=rig, topic=lambda n: int(hard[n]))
    assert [incident.closed_by for incident in rig.journal.all.values()] == ["recovered"]


@pytest.mark.parametrize("fine_for", [0, 600, 8000])
def test_a_canary_is_measured_from_when_it_went_bad(fine_for):
    canaries, rng = Canaries(), random.Random(1)
    for n in range(300 + fine_for + 600):
        release = "v2" if n >= 300 and n % 5 == 0 else "v1"
        x = float(rng.random() < (0.4 if release == "v2" and n >= 300 + fine_for else 0.9))
        canaries.add(Scored(n, x, "", SampleFacts("", facets={"release": release}), 0), x, "", 100)
    (found,) = canaries.comparisons
    assert found.test.effect == pytest.approx(-0.5, abs=0.12)
    assert found.began.position == pytest.approx(300 + fine_for, abs=200)


@pytest.mark.parametrize(
    ("before", "since", "blamed"),
    [
        ("aaaabbbbbc", "abccc", []),
        ("aaaabbbbbc", "cccccccccb", []),
        ("aaaabbbbbb", "ccccbbbbbb", [Change("system_prompt", "a", "c")]),
        ("a" * 19 + "c", "c", [Change("system_prompt", "a", "c")]),
    ],
    ids=["a hard tenant grows", "its night", "one tenant's prompt is edited", "a canary is rolled out"],
)
def test_a_tenants_prompt_that_was_there_all_along_is_no_edit(before, since, blamed):
    prompts, rng = (before * 2000)[:2000] + (since * 400)[:400], random.Random(1)
    values = np.array([float(rng.random() < (0.4 if prompt == "c" else 0.9)) for prompt in prompts])
    assert played(values, facets=lambda n: {"system_prompt": prompts[n]}).served.changes == blamed


@pytest.mark.parametrize("field", ["model", "release", "system_prompt", "temperature", "tools"])
@pytest.mark.parametrize(("after", "blamed"), [(0, True), (200, False)])
def test_a_switch_that_tries_to_mend_a_fall_is_not_its_cause(field, after, blamed):
    rig = played(scores((2000, 0.9), (1500, 0.65)), facets=lambda n: {field: "ab"[n >= 2000 + after]})
    assert rig.served.changes == [Change(field, "a", "b")] * blamed


@pytest.mark.parametrize(
    "share",
    [
        lambda n: (n - 3000) / 2000,
        lambda n: 0 if n < 3000 else 0.25 if n < 3800 else 1,
        lambda n: 0.3 if n < 4000 else 1,
    ],
    ids=["over a night", "after some hours on a quarter", "after a long trial"],
)
def test_a_prompt_that_is_rolled_out_gradually_is_no_tenants(share):
    rng = np.random.default_rng(1)
    new = rng.random(6500) < [share(n) for n in range(6500)]
    values = (rng.random(6500) < np.where(new, 0.76, 0.9)).astype(float)
    served = played(values[:5200], facets=lambda n: {"system_prompt": "b" if new[n] else "a"}).served
    assert (served.severity, served.changes) == ("page", [Change("system_prompt", "a", "b")])


def test_a_model_stays_blamed_though_the_hard_questions_that_its_forerunner_kept_score_lower():
    rng = np.random.default_rng(0)
    hard = rng.random(6500) < 0.15
    moved = ~hard & (np.arange(6500) >= 3000)
    values = (rng.random(6500) < np.where(hard, 0.6, np.where(moved, 0.75, 0.95))).astype(float)
    rig = played(values, facets=lambda n: {"model": "small" if moved[n] else "large"})
    assert rig.served.changes == [Change("model", "large", "small")]


@pytest.mark.parametrize(
    ("share", "inputs", "blamed"),
    [
        (0.6, Evidence(700, changed=True, familiar=Difference(180, -0.06, 0.02, -3.0)), False),
        (0.6, Evidence(100), False),
        (0.6, Evidence(700, changed=True, familiar=Difference(180, -0.24, 0.04, -6.0)), True),
        (0.6, Evidence(700), True),
        (1.0, Evidence(100), True),
    ],
    ids=[
        "more hard questions",
        "too soon to say",
        "the others fell too",
        "the same questions",
        "it gets all",
    ],
)
def test_a_route_that_grows_is_blamed_unless_its_questions_did(share, inputs, blamed):
    rng = np.random.default_rng(0)
    routed = rng.random(2600) < np.where(np.arange(2600) < 2000, 0.05, share)
    values = (rng.random(2600) < np.where(routed, 0.4, 0.9)).astype(float)
    incident = played(values, facets=lambda n: {"model": "small" if routed[n] else "large"}).served
    incident.diagnosis.inputs, incident.changes = inputs, []
    incident.assess()
    assert incident.changes == [Change("model", "large", "small")] * blamed


def test_a_short_failover_to_a_route_is_named_at_once_and_stays_so():
    rng = np.random.default_rng(0)
    routed = (rng.random(2200) < 0.03) | (np.arange(2200) // 100 == 20)
    values = (rng.random(2200) < np.where(routed, 0.2, 0.92)).astype(float)
    rig = played(values, facets=lambda n: {"model": "small" if routed[n] else "large"})
    assert [one.changes for one in rig.journal.all.values()] == [[Change("model", "large", "small")]]
