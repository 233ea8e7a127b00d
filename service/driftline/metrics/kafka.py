"""Metrics of the Kafka source."""

from driftline.metrics import names
from driftline.metrics.metric import Families
from driftline.sources.kafka import KafkaSource


def kafka_metrics(source: KafkaSource) -> Families:
    yield names.KAFKA_UP.at(source.problem is None)
    yield names.CONSUMER_LAG.of((*partition, lag) for partition, lag in dict(source.lag).items())
