"""Stores samples with the work that they need, and works it off."""

from driftline.scoring.graders import Graders
from driftline.scoring.ledger import Ledger
from driftline.scoring.scorer import Scorer

__all__ = ["Graders", "Ledger", "Scorer"]
