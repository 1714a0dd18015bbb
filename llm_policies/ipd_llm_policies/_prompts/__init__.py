"""Turning a view into messages."""
