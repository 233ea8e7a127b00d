"""Limits on what is read. Past one, a record is refused before any work is spent on it."""

MAX_RECORD_BYTES = 16 * 2**20
MAX_BODY_BYTES = 64 * 2**20
MAX_DEPTH = 100
