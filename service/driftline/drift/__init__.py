"""Series, incidents and their causes. docs/drift.md has the method."""

from driftline.drift.causes import CAUSES
from driftline.drift.incident import Incident
from driftline.drift.monitor import Monitor

__all__ = ["CAUSES", "Incident", "Monitor"]
