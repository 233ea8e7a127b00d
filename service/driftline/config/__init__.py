"""driftline.yaml: its schema, and errors that name the key and the line."""

from driftline.config.benchmarks import SERVED, BenchmarkConfig
from driftline.config.kafka import KafkaConfig
from driftline.config.load import load_config, parse_config
from driftline.config.models import ModelConfig
from driftline.config.plan import Plan, Series
from driftline.config.privacy import PrivacyConfig
from driftline.config.root import Config

__all__ = [
    "SERVED",
    "BenchmarkConfig",
    "Config",
    "KafkaConfig",
    "ModelConfig",
    "Plan",
    "PrivacyConfig",
    "Series",
    "load_config",
    "parse_config",
]
