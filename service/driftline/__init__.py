"""Continuous evaluation for LLM products."""
