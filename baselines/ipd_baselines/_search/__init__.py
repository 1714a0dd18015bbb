"""Evolving a machine against a field of players."""
