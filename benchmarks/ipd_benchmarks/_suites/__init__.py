"""Suites: fixed sets of solved matches, which give any player one score."""
