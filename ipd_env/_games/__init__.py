"""The games. Each answers for its own moves and payoffs, so nothing above asks which game it has."""
