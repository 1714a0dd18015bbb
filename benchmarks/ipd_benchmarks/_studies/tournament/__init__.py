"""A plain tournament or sweep."""
