"""The Prometheus collectors. They read state at scrape time, and never the store's tables."""
