"""Runs: what is to be played, and playing it."""
