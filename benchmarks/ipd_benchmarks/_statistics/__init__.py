"""Intervals and tests, which every table takes from here."""
