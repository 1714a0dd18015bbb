"""Exact optimal play: best responses, minimax values and the regret of each move."""
