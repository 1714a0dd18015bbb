"""A match as its players see it, and its record."""
