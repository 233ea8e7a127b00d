"""Generates the Grafana dashboards and the Prometheus rules. Run `make dashboards` after a change."""
