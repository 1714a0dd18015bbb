"""Three ways to play matches, which give identical results: plain, batch and table."""
