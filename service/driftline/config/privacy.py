"""The `privacy` section."""

from typing import Literal

from driftline.config.base import Section


class PrivacyConfig(Section):
    action: Literal["redact", "drop"] = "redact"
