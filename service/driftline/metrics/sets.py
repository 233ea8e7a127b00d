"""Metrics of the private eval sets."""

from driftline.evalsets.private import EvalSets
from driftline.metrics.metric import Families, gauge

SET_ITEMS = gauge("driftline_eval_set_items", "Items in the latest version of the eval set.", "benchmark")


def set_metrics(sets: EvalSets) -> Families:
    yield SET_ITEMS.of(sets.sizes.items())
