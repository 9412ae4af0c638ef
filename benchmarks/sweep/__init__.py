"""Benchmarks and drills of `garbf run`. Each module runs as `python -m benchmarks.sweep.NAME`."""
