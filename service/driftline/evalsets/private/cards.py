"""What a version holds, what it lacks, and how it differs from another."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from driftline.clock import DAY
from driftline.evalsets.items import Entry
from driftline.evalsets.private.parts import Parts
from driftline.evalsets.private.reports import weaknesses
from driftline.evalsets.runs import Sighting
from driftline.evalsets.versions import Version
from driftline.stats.intervals import Z95
from driftline.store import review

DISCORDANCE = 0.25
"""The share of items on which just one of two models is right, as the card assumes it."""

_Z_POWER = 0.8416  # 80%
_TRAFFIC = 2000  # samples
_CONTENT = ("messages", "reference", "tools", "attributes", "params", "documents")


class Ages(Struct, frozen=True):
    """In days, from the trace's time, or else from when the item entered."""

    newest: float
    median: float
    oldest: float


class Coverage(Struct, frozen=True):
    """`traffic` is the slice's share of the newest samples, weighted back; None without samples."""

    slice: str
    items: int
    share: float
    traffic: float | None


class Card(Struct, frozen=True):
    """`size` leaves out the gaps of `forgotten` items. `missing` are slices with traffic and no item.

    `detectable` is the smallest paired difference that the set finds four times in five, at the 5% level.
    """

    benchmark: str
    version: int
    hash: str
    created_at: float
    size: int
    core: int
    forgotten: int
    without_reference: int
    sources: dict[str, int]
    ages: Ages | None
    coverage: list[Coverage]
    missing: list[str]
    detectable: float | None
    detectable_on_core: float | None
    seen_by: list[Sighting]
    warnings: list[str]


class Diff(Struct, frozen=True):
    """By the items' ids. `changed` gives the fields that differ. `forgotten` counts gaps in either."""

    old: int
    new: int
    added: list[str]
    retired: list[str]
    changed: dict[str, list[str]]
    kept: int
    forgotten: int


def detectable(n: int) -> float | None:
    return min(1.0, (Z95 + _Z_POWER) * math.sqrt(DISCORDANCE / n)) if n else None


def traffic_shares(parts: Parts, benchmark: str) -> dict[str, float] | None:
    newest = review.newest_facts(parts.store, benchmark, _TRAFFIC)
    total, shares = sum(1 / facts.probability for facts in newest), dict[str, float]()
    for facts in newest:
        for name in facts.slices:
            shares[name] = shares.get(name, 0.0) + 1 / facts.probability / total
    return shares if newest else None


def card(parts: Parts, version: Version, traffic: dict[str, float] | None) -> Card:
    items = parts.versions.entries(version)
    size, core = len(items), sum(item.core for item in items)
    held = Counter(name for item in items for name in item.slices)
    coverage = [
        Coverage(
            name, held[name], held[name] / max(1, size), None if traffic is None else traffic.get(name, 0)
        )
        for name in sorted({*held, *(traffic or ())})
    ]
    missing = [c.slice for c in sorted(coverage, key=lambda c: -(c.traffic or 0)) if not c.items]
    warnings = weaknesses(parts, version, size)
    if missing:
        warnings.append(f"no item is from {', '.join(missing[:5])}{', …' * (len(missing) > 5)}")
    return Card(
        version.benchmark,
        version.number,
        version.hash,
        version.created_at,
        size,
        core,
        version.size - size,
        sum(not item.has_reference for item in items),
        dict(Counter(item.source or "import" for item in items).most_common()),
        _ages(parts, version, items),
        coverage,
        missing,
        detectable(size),
        detectable(core),
        parts.runs.seen_by(version),
        warnings,
    )


def diff(parts: Parts, old: Version, new: Version) -> Diff:
    versions, changed, gaps = parts.versions, {}, set[str]()
    before, after = ({entry.id: entry for entry in versions.entries(version)} for version in (old, new))
    for id, entry in after.items():
        if id in before and entry.digest() != before[id].digest():
            (was,) = versions.items(old, [before[id].position]).values()
            (now,) = versions.items(new, [entry.position]).values()
            changed[id] = [f for f in _CONTENT if (getattr(was, f) or None) != (getattr(now, f) or None)]
    for version in (old, new):
        gaps |= set(versions.digests(version)) - {entry.digest() for entry in versions.entries(version)}
    added, retired = [id for id in after if id not in before], [id for id in before if id not in after]
    return Diff(
        old.number, new.number, added, retired, changed, len(after) - len(added) - len(changed), len(gaps)
    )


def _ages(parts: Parts, version: Version, items: Sequence[Entry]) -> Ages | None:
    entered = {v.number: v.created_at for v in parts.versions.all(version.benchmark, "private")}
    times = (
        (item.origin and item.origin.time) or entered.get(item.since, version.created_at) for item in items
    )
    now = parts.clock()
    days = [max(0.0, now - time) / DAY for time in times]
    return Ages(round(min(days), 1), round(median(days), 1), round(max(days), 1)) if days else None
