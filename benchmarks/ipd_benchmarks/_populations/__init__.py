"""Populations whose members play real matches, generation after generation."""
