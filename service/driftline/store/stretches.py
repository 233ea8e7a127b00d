"""The sampler's state."""

from collections.abc import Mapping

from driftline.store.database import Store


def put_stretches(store: Store, stretches: Mapping[tuple[str, int], str], now: float) -> None:
    store.insert("stretches", [(*key, body, now) for key, body in stretches.items()], replace=True)


def stretches_between(store: Store, scope: str, first: int, last: int) -> dict[int, str]:
    sql = "SELECT stretch, body FROM stretches WHERE scope = ? AND stretch BETWEEN ? AND ?"
    return dict(store.rows(sql, scope, first, last))
