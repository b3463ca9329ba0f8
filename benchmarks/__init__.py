"""Benchmarks of speed and accuracy. Run them with `python -m benchmarks`."""
