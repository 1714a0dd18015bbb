"""The exact result of a match between two known players."""
