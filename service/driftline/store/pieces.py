"""Keeps long texts as shared pieces.

DuckDB reads and rewrites a column 2,048 values at a time, so a long value would make its neighbours dear.
In its place stands a reference, `@[4,5,17]`, to rows of `pieces`. A repeated piece is kept once.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from driftline.batches import batched_by_size
from driftline.store import connections
from driftline.store.connections import Connection
from driftline.store.cutting import LONGEST, cut

Row = Sequence[Any]

TEXTS = {
    "texts": "trace",
    "answers": "answer",
    "items": "item",
    "cells": "cell",
    "candidates": "candidate",
    "set_aside": "body",
    "feedback_waiting": "remark",
    "late_references": "reference",
}
"""The tables that may hold references, each in its last column. A piece that none names is deleted."""

_REMEMBERED = 100_000
"""A piece is looked for among this many of the newest. An index of them all would have to fit in memory."""
_BATCH_CHARS = 2**21
_NEAR = 2048


def ids_in(column: str) -> str:
    """SQL for the pieces that a value names."""
    return f"CASE WHEN starts_with({column}, '@') THEN TRY_CAST({column}[2:] AS BIGINT[]) END"


def shortened(connection: Connection, rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Batches of these rows, with the pieces of each long text stored. Write them in the same transaction."""
    for batch in batched_by_size(rows, lambda row: len(row[-1]), _BATCH_CHARS):
        yield _shorten(connection, batch)


def count(value: str) -> int:
    """How many pieces a stored value names: none if it is the text itself."""
    return value.count(",") + 1 if value.startswith("@") else 0


def whole(connection: Connection, rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """These rows with their texts. A broken reference is left as it is, and is no JSON."""
    named = {n: _ids(row[-1]) for n, row in enumerate(rows) if count(row[-1])}
    found: dict[int, str] = {}
    for near in _clusters(sorted({id for ids in named.values() for id in ids})):
        sql = "SELECT id, piece FROM pieces WHERE id BETWEEN ? AND ? AND id IN (SELECT unnest(?))"
        found.update(connection.execute(sql, [near[0], near[-1], near]).fetchall())
    for n, ids in named.items():
        if ids and all(id in found for id in ids):
            rows[n] = (*rows[n][:-1], "".join(found[id] for id in ids))
    return rows


def sweep(connection: Connection) -> None:
    """Delete the pieces that no text names."""
    if "pieces" in connections.tables(connection):
        named = (f"SELECT unnest({ids_in(column)}) AS id FROM {table}" for table, column in TEXTS.items())
        sql = f"FROM ({' UNION ALL '.join(named)}) AS named WHERE named.id = pieces.id"
        connection.execute(f"DELETE FROM pieces WHERE NOT EXISTS ({sql})")


def _shorten(connection: Connection, rows: list[Row]) -> list[Row]:
    texts = (row[-1].encode() for row in rows)
    long = {n: [(_digest(p), p) for p in cut(text)] for n, text in enumerate(texts) if len(text) > LONGEST}
    if long:
        ids = _store(connection, {digest: piece for pieces in long.values() for digest, piece in pieces})
        for n, pieces in long.items():
            rows[n] = (*rows[n][:-1], f"@[{','.join(str(ids[digest]) for digest, _ in pieces)}]")
    return rows


def _store(connection: Connection, pieces: dict[str, bytes]) -> dict[str, int]:
    """The id of each digest."""
    newest = connection.execute("SELECT id FROM pieces ORDER BY id DESC LIMIT 1").fetchall()
    last = newest[0][0] if newest else 0
    sql = "SELECT digest, id FROM pieces WHERE id > ? AND digest IN (SELECT unnest(?::UUID[]))"
    known = connection.execute(sql, [last - _REMEMBERED, list(pieces)]).fetchall()
    ids = {digest.hex: id for digest, id in known}
    new = {digest: id for id, digest in enumerate((d for d in pieces if d not in ids), last + 1)}
    connections.insert(connection, "pieces", [(id, d, pieces[d].decode()) for d, id in new.items()])
    return ids | new


def _digest(piece: bytes) -> str:
    return hashlib.sha256(piece).hexdigest()[:32]


def _ids(reference: str) -> list[int]:
    try:
        return msgspec.json.decode(reference[1:], type=list[int])
    except msgspec.DecodeError:
        return []


def _clusters(ids: list[int]) -> list[list[int]]:
    """A query for each lets DuckDB skip all that lies between them."""
    clusters: list[list[int]] = []
    for id in ids:
        if not clusters or id - clusters[-1][-1] > _NEAR:
            clusters.append([])
        clusters[-1].append(id)
    return clusters
