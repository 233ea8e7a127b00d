"""Model calls still to make. They are rows, so a restart resumes them."""

from collections.abc import Sequence
from typing import NamedTuple

from driftline.store.database import Store

REPLAY = ""


class Job(NamedTuple):
    """With `evaluator` REPLAY, have `model` answer the sample; otherwise judge `model`'s answer."""

    seq: int
    benchmark: str
    model: str
    evaluator: str
    endpoint: str


class Queue(NamedTuple):
    """The jobs of one kind: the oldest one's sample, and how many there are."""

    benchmark: str
    model: str
    evaluator: str
    endpoint: str
    oldest: int
    size: int


def add_jobs(store: Store, jobs: Sequence[Job]) -> None:
    store.insert("jobs", jobs)


def remove_jobs(store: Store, jobs: Sequence[Job]) -> None:
    if jobs:
        store.rows(
            """DELETE FROM jobs USING (SELECT unnest(?) s, unnest(?) m, unnest(?) e)
               WHERE seq = s AND model = m AND evaluator = e""",
            [job.seq for job in jobs],
            [job.model for job in jobs],
            [job.evaluator for job in jobs],
        )


def oldest_jobs(store: Store, endpoint: str, limit: int) -> list[Job]:
    rows = store.rows(
        "SELECT * FROM jobs WHERE endpoint = ? ORDER BY seq, evaluator LIMIT ?", endpoint, limit
    )
    return [Job(*row) for row in rows]


def queues(store: Store) -> list[Queue]:
    rows = store.rows(
        "SELECT benchmark, model, evaluator, endpoint, min(seq), count(*) FROM jobs GROUP BY ALL"
    )
    return [Queue(*row) for row in rows]


def move_queue(store: Store, queue: Queue, endpoint: str | None) -> None:
    """Send a queue's jobs to another endpoint, or drop them."""
    where = "WHERE benchmark = $1 AND model = $2 AND evaluator = $3"
    if endpoint is None:
        store.rows(f"DELETE FROM jobs {where}", *queue[:3])
    else:
        store.rows(f"UPDATE jobs SET endpoint = $4 {where}", *queue[:3], endpoint)
