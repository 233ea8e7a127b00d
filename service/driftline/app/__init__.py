"""The one place that wires the parts together. `serve`, `scan` and `demo` differ in source and clock."""

from driftline.app.service import App

__all__ = ["App"]
