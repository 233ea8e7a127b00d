"""What the entries of `evaluators` share."""

from typing import Annotated, Any

from pydantic import Field

from driftline.config.base import Section
from driftline_evaluators import Role

Text = Annotated[str, Field(min_length=1)]


class Spec(Section):
    type: str
    role: Role | None = None

    @property
    def counts_as(self) -> Role:
        """What its failures mean for the share of silent failures."""
        return self.role or "correctness"

    def identity(self) -> object:
        """What decides the scores. Defaults are left out, so that a new key restarts no series."""
        return self.model_dump(exclude_defaults=True, exclude={"role"})

    def _arguments(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude={"type", "role", "model", "against"})
