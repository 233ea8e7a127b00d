"""JSON replies."""

from collections.abc import Mapping

import msgspec
from fastapi import Response


def reply(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(body), status, headers, "application/json")
