"""A benchmark's `eval_set` section."""

from typing import Literal, Self

from pydantic import model_validator

from driftline.config.base import Count, Section, Share, problem


class EvalSetConfig(Section):
    """`rotate` and `core` are shares of the set; `hard` and `random` are shares of the candidates."""

    size: Count = 200
    refresh: Literal["monthly", "manual"] = "monthly"
    rotate: Share = 0.25
    core: Share = 0.5
    hard: Share = 0.3
    random: Share = 0.3

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.hard + self.random > 1 + 1e-9:
            raise problem(f"hard ({self.hard:g}) and random ({self.random:g}) add up to more than 1")
        return self
