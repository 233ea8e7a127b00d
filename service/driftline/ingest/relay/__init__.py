"""The samples topic, which stands between samplers and scorers."""
