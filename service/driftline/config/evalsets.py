"""A benchmark's `eval_set` section."""

from typing import Literal

from driftline.config.base import Count, Section, Share


class EvalSetConfig(Section):
    size: Count = 200
    refresh: Literal["monthly", "manual"] = "monthly"
    rotate: Share = 0.25
    core: Share = 0.5
