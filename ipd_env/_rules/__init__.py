"""A game with its options: length, noise, scoring and chat."""
