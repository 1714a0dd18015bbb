"""The back ends that answer requests."""
