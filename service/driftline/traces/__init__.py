"""The Trace type, and its decoders: bytes in, traces out."""

from driftline.traces.decode import decode
from driftline.traces.sample import Sample, SampleFacts
from driftline.traces.trace import Record, Rejection, Trace

__all__ = ["Record", "Rejection", "Sample", "SampleFacts", "Trace", "decode"]
