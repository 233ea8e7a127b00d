"""Evaluators that call no model, and are cheap enough for all traffic."""
