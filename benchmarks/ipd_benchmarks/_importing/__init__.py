"""Runs from move logs that were made elsewhere."""
