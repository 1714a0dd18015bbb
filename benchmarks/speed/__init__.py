"""Benchmarks. `python -m speed` runs those with a speed target; each other module runs alone."""
