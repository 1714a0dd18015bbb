"""Agents trained by reinforcement learning: training them, saving them and playing them."""
