"""Measures the package beside its baselines. `make bench` runs every part; see docs/performance.md."""
