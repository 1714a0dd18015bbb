"""Two independent learners in the same matches."""
