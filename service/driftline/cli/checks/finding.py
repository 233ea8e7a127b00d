"""What one check found."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, frozen=True):
    """No field holds trace text or a secret. A failure always has its `fix`."""

    result: Literal["ok", "warning", "failed"]
    subject: str
    message: str
    fix: str | None = None
