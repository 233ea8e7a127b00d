"""Whose text a request holds. `forget` has to find it by an id that only one of its steps gave."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from driftline.traces.call import OWNER_KEYS
from driftline.traces.requests.node import Node
from driftline.traces.trace import Trace
from driftline.traces.values import as_text


def owners_in(attributes: dict[str, Any]) -> dict[str, Any]:
    return {key: attributes[key] for key in OWNER_KEYS.keys() & attributes.keys()}


def with_owners(request: Trace, nodes: Iterable[Node]) -> Trace:
    """With the users and conversations besides its own, under attributes whose names have them hashed."""
    found: dict[str, set[str | None]] = {"user": set(), "conversation": set()}
    for node in nodes:
        if call := node.call:
            found["user"].add(call.user)
            found["conversation"].add(call.conversation)
        for key, value in owners_in((call or node).attributes).items():
            found[OWNER_KEYS[key]].add(as_text(value))
    others = {
        f"request.other.{kind}_id": sorted(listed)
        for kind, ids in found.items()
        if (listed := [id for id in ids if id and id != getattr(request, kind)])
    }
    return replace(request, attributes=request.attributes | others) if others else request
