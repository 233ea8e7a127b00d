"""Series, incidents and their causes. docs/drift.md has the method."""

from driftline.drift.incident import CAUSES, Incident
from driftline.drift.monitor import Monitor

__all__ = ["CAUSES", "Incident", "Monitor"]
