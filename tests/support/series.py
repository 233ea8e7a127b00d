"""The limit on metric series that docs/reference/operations.md states."""

from driftline.ingest.sampling import MAX_AUTOMATIC_BENCHMARKS


def series_limit(config):
    """Without Kafka's partitions."""
    models = len(config.models)
    limit = 200 + 60 * models
    for b in config.benchmarks.values() or [config.benchmark("automatic")] * MAX_AUTOMATIC_BENCHMARKS:
        each_evaluator = 55 + 45 * len(b.controls) + 26 * len(b.slices) + 5 * models
        limit += 210 + 12 * models + len(b.evaluators) * each_evaluator
    return limit
