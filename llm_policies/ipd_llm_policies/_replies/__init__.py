"""Reading moves out of replies."""
