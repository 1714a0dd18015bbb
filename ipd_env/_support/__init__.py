"""Plumbing that knows of no game: errors, files, text, progress and random draws."""
