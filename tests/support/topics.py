"""Writes to a real broker."""

import json
import uuid

from kafka import KafkaProducer


def new_topic():
    return f"traces-{uuid.uuid4().hex[:8]}"


def kafka_config(broker, topic):
    return f"kafka: {{bootstrap_servers: ['{broker.address}'], topics: [{topic}], group: {topic}}}\n"


def produce(broker, topic, values, **settings):
    """A dict is sent as JSON; bytes and None as they are."""
    producer = KafkaProducer(bootstrap_servers=broker.address, linger_ms=20, batch_size=2**18, **settings)
    sent = [
        producer.send(
            topic, json.dumps(v).encode() if isinstance(v, dict) else v, key=b"k" if v is None else None
        )
        for v in values
    ]
    producer.flush()
    assert all(future.succeeded() for future in sent)
    producer.close()
