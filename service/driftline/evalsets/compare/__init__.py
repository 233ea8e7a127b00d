"""Runs models on an eval set under a written protocol, and says how they differ."""
