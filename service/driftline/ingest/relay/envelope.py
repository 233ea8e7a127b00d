"""What is written to the samples topic: one JSON object a record.

A field may be added with a default. Any other change needs a new VERSION, and scorers go on reading the old.
"""

import msgspec
from msgspec import Raw, Struct

from driftline.config import Config
from driftline.config.base import fingerprint
from driftline.feedback.notes import Notes
from driftline.ingest.budget import DRAW_BYTES
from driftline.privacy import Hasher

VERSION = 1


class Terms(Struct, frozen=True):
    """Fingerprints of the config that a sample was made under, by the part that each covers.

    `versions` are the rules', which change with an upgrade and not with the config.
    """

    selection: str
    privacy: str
    rules: dict[str, str]
    versions: dict[str, int] = {}


class Envelope(Struct, frozen=True, tag_field="kind", kw_only=True):
    """`key` is the fingerprint of the writer's hash key."""

    version: int
    key: str


class SampleEnvelope(Envelope, frozen=True, tag="sample"):
    """`moment` is the time that the budget goes by. `sample` is decoded only by the scorer that stores it."""

    benchmark: str
    terms: Terms
    moment: float
    masked_draw: int
    sample: Raw


class FeedbackEnvelope(Envelope, frozen=True, tag="feedback"):
    """For every scorer: which benchmark a remark concerns shows only once it has found its trace."""

    notes: Notes


class ProgressEnvelope(Envelope, frozen=True, tag="progress"):
    """A sampler's `Progress`. It follows the samples that it covers."""

    reached: dict[str, float | None]
    others: list[str]
    catching_up: bool


class ClaimEnvelope(Envelope, frozen=True, tag="claim"):
    """The benchmarks that a scorer owns. None is all that are made for tasks."""

    benchmarks: list[str] | None


class _Versioned(Struct):
    version: int


_version = msgspec.json.Decoder(_Versioned).decode
_envelope = msgspec.json.Decoder(SampleEnvelope | FeedbackEnvelope | ProgressEnvelope | ClaimEnvelope).decode
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def open_envelope(value: bytes) -> Envelope | int:
    """The envelope, or its version when that is newer. Raises one of UNREADABLE."""
    version = _version(value).version
    return version if version > VERSION else _envelope(value)


def terms_of(config: Config, name: str) -> Terms:
    benchmark = config.benchmark(name)
    return Terms(
        fingerprint([benchmark.match, sorted(benchmark.slices), benchmark.sample.per_hour]),
        fingerprint(config.privacy.model_dump(exclude_defaults=True)),
        {key: fingerprint(spec.identity()) for key, spec in benchmark.rules.items()},
        {key: spec.entry.version for key, spec in benchmark.rules.items()},
    )


def masked(draw: int, identity: str, hasher: Hasher) -> int:
    """Masks a draw, and unmasks it. It is a plain hash of the raw trace: beside the redacted text, it
    would let a reader of the topic try values for a masked phone or card until one fits."""
    return draw ^ int(hasher("draw", identity)[: 2 * DRAW_BYTES], 16)
