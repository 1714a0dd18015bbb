"""Many matches at once, on arrays."""
