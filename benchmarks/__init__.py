"""Measurements of speed and accuracy. `python -m benchmarks` times everything."""
