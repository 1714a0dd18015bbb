"""Teams that write and revise their strategies."""
