"""Policies: their interface, their specs, and calling them."""
