"""The sampler: match, count, run rules, sample, redact, hand over."""

from driftline.ingest.ingestor import Ingestor, Receipt
from driftline.ingest.sink import Batch, Sink

__all__ = ["Batch", "Ingestor", "Receipt", "Sink"]
