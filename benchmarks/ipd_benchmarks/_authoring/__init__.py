"""What studies are made of. `ipd_benchmarks.authoring` is its public face."""
