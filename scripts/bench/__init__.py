"""Benchmarks. Run one from the top of a clone, as in `python -m scripts.bench.engine`."""
