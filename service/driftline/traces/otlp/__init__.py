"""OTLP: two encodings of spans and log records, and the conventions that put model calls in them."""
