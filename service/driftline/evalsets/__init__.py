"""Eval sets, and runs on them. Anchors, the monthly re-evaluation and `compare` all use these."""

from driftline.evalsets.items import Item, Origin
from driftline.evalsets.runner import Runner
from driftline.evalsets.runs import Cell, Run, Runs
from driftline.evalsets.versions import Version, Versions

__all__ = ["Cell", "Item", "Origin", "Run", "Runner", "Runs", "Version", "Versions"]
