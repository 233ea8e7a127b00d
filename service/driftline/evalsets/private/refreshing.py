"""The refresh, and when it is due."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from driftline.clock import DAY
from driftline.errors import ConflictError, DriftlineError, StoreError
from driftline.evalsets.compare.launcher import Launcher
from driftline.evalsets.items import Entry, Item
from driftline.evalsets.paging import pages
from driftline.evalsets.private import candidates, reviewing, rotation
from driftline.evalsets.private.parts import Parts
from driftline.evalsets.private.reports import REPORTS, Report, weaknesses
from driftline.evalsets.versions import Version
from driftline.store.documents import Documents

log = logging.getLogger(__name__)

_STALE_DAYS = 62


class Schedule(Struct, frozen=True):
    """`lacking` is how many more verified items the last monthly refresh wanted; `held`, that it had none."""

    due_at: float
    lacking: int = 0
    held: bool = False


SCHEDULES = Documents("refresh_schedule", Schedule)


def next_month(now: float) -> float:
    today = datetime.fromtimestamp(now, UTC)
    return datetime(today.year + today.month // 12, today.month % 12 + 1, 1, tzinfo=UTC).timestamp()


def is_monthly(parts: Parts, benchmark: str) -> bool:
    """An offline benchmark has no traffic to be renewed from."""
    config = parts.config.benchmark(benchmark)
    has_traffic = config.match is not None or not parts.config.benchmarks
    return config.eval_set.refresh == "monthly" and has_traffic and benchmark in parts.ledger.position.plans


def is_in_use(parts: Parts, benchmark: str) -> bool:
    """A team that has never wanted an eval set isn't told each month that it lacks one."""
    return bool(
        "eval_set" in parts.config.benchmark(benchmark).model_fields_set
        or parts.versions.latest(benchmark, "private")
        or candidates.ids(parts.store, benchmark, "verified")
    )


def refresh(parts: Parts, benchmark: str, *, monthly: bool = False, after: int | None = None) -> Report:
    """The version, its runs and the month's mark are one transaction, so it happens once or not at all.

    `after` is the version that the caller saw as the latest, or 0 for none.
    """
    store, config = parts.store, parts.config.benchmark(benchmark).eval_set
    with store.transaction():
        were_verified = len(candidates.ids(store, benchmark, "verified"))
        last, verified = parts.versions.latest(benchmark, "private"), _verified(parts, benchmark)
        current = parts.versions.entries(last)
        if last and after not in (None, last.number):
            raise ConflictError(f"version {last.number} was made since you looked, so no other was made")
        if not verified:
            raise ConflictError(f"no verified item waits for {benchmark}; review some candidates first")
        if not (wanted := rotation.wanted(current, config)):
            raise ConflictError(
                f"the set of {benchmark} is full, and its eval_set.rotate and core let nothing go"
            )
        entries = [entry for _, entry in verified]
        members, added, retired = rotation.rotate(current, entries, last.number + 1 if last else 1, config)
        version = parts.versions.create(
            benchmark, "private", _with_text(parts, benchmark, last, members, len(added))
        )
        candidates.use(store, benchmark, {entry.id for entry in added})
        runs, notes = _start_runs(parts, version)
        if reopened := were_verified - len(verified):
            notes.append(f"{reopened} went back to the queue: the reference was an answer labelled fail")
        report = Report(
            benchmark,
            version.number,
            version.hash,
            version.created_at,
            monthly,
            version.size,
            sum(item.core for item in members),
            len(added),
            len(retired),
            wanted,
            len(verified) - len(added),
            runs,
            [*notes, *_staleness(added if last else [], version.created_at)],
            state="running" if runs else "done",
            warnings=weaknesses(parts, version, version.size),
        )
        REPORTS.put(store, {version.key: report})
        lacking = wanted - len(added) if monthly else 0
        SCHEDULES.put(store, {benchmark: Schedule(next_month(parts.clock()), lacking)})
    log.info(
        "refreshed %s to version %d: %d added, %d retired",
        benchmark,
        version.number,
        len(added),
        len(retired),
    )
    return report


def run_again(parts: Parts, version: Version, model: str) -> None:
    """Make a model's failed calls again. What it has answered is kept."""
    Launcher(parts.store, parts.versions, parts.runs, parts.config).ensure_run(version, model, "refresh")


def keep_schedule(parts: Parts, benchmark: str) -> None:
    """Refresh if a month has begun since the last time, however long ago."""
    store, now = parts.store, parts.clock()
    with store.transaction():
        schedule = SCHEDULES.get(store, benchmark)
        if schedule and now < schedule.due_at:
            return
        wanted = rotation.wanted(parts.entries(benchmark), parts.config.benchmark(benchmark).eval_set)
        if schedule is None or not wanted or not is_in_use(parts, benchmark):
            SCHEDULES.put(store, {benchmark: Schedule(next_month(now))})
        elif not (verified := _verified(parts, benchmark)):
            if not schedule.held:
                log.warning("the monthly refresh of %s waits: no item is verified", benchmark)
            if (held := Schedule(schedule.due_at, wanted, held=True)) != schedule:
                SCHEDULES.put(store, {benchmark: held})
        # One that was held doesn't go at a reviewer's first decision, but when they are done or have left.
        elif not schedule.held or len(verified) >= wanted or now >= verified[-1][0] + DAY:
            refresh(parts, benchmark, monthly=True)


def _verified(parts: Parts, benchmark: str) -> list[tuple[float, Entry]]:
    """When each was decided, and its item's entry, earliest first. A candidate's item has its id."""
    found = (
        (c.decided.at if c.decided else 0.0, Entry.of(c.place, replace(c.item, id=c.id)))
        for c in candidates.each(parts.store, benchmark, "verified")
        if c.item and not reviewing.reopen_if_contradicted(parts, benchmark, c)
    )
    return sorted(found, key=lambda pair: (pair[0], pair[1].position))


def _staleness(added: list[Entry], now: float) -> Iterator[str]:
    """Where more is verified than a refresh takes, each takes older traffic than the last."""
    ages = [(now - entry.origin.time) / DAY for entry in added if entry.origin and entry.origin.time]
    if ages and (days := median(ages)) > _STALE_DAYS:
        yield (
            f"the fresh items were asked {days:.0f} days ago, at the median: items enter in the order of "
            "their decisions, so raise eval_set.rotate, or verify fewer"
        )


def _with_text(
    parts: Parts, benchmark: str, last: Version | None, members: list[Entry], added: int
) -> Iterator[Item]:
    """The members' items. The last `added` are taken from their candidates."""
    kept = {entry.position: entry for entry in members[: len(members) - added]}
    for at, item in parts.versions.each(last, list(kept)) if last else ():
        yield replace(item, core=kept[at].core)
    for page in pages(members[len(kept) :]):
        taken = candidates.named(parts.store, benchmark, [entry.id for entry in page])
        yield from (replace(new, since=e.since, core=e.core) for e in page if (new := taken[e.id].item))


def _start_runs(parts: Parts, version: Version) -> tuple[dict[str, int], list[str]]:
    config = parts.config.benchmark(version.benchmark)
    launcher = Launcher(parts.store, parts.versions, parts.runs, parts.config)
    runs = {}
    notes = [] if config.served else ["the served model was not run: the benchmark has no `served`"]
    for model in dict.fromkeys(filter(None, [config.served, *config.controls])):
        try:
            runs[model] = launcher.ensure_run(version, model, "refresh").number
        except StoreError:
            raise
        except DriftlineError as error:
            notes.append(f"{model} was not run: {error}")
    return runs, notes
