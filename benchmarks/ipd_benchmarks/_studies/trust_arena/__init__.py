"""Cheaters, slips and a public board."""
