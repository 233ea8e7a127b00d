"""A benchmark's `protocol` section: how models are asked in runs on the eval set."""

from pydantic import Field

from driftline.config.base import Count, Section


class ProtocolConfig(Section):
    system: str | None = None
    prompts: list[str] = []
    shots: int = Field(0, ge=0)
    repeats: Count = 1
