"""What a run holds, as plain data."""
