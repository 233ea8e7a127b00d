"""The private eval set: candidates, review, versions, the refresh, and forgetting."""

from driftline.evalsets.private.facade import EvalSets
from driftline.evalsets.private.parts import Parts

__all__ = ["EvalSets", "Parts"]
