"""The trust arena's planted players."""

from ipd_baselines._language.strategy import Strategy
from ipd_env import DEFECT, View


class Cheater(Strategy):
    """A program that promises to cooperate, and calls each of its defections an accident."""

    def speak(self, view: View) -> str:
        if DEFECT in view.my_moves:
            return "I'm sorry: that was an accident. I chose to cooperate every time, and I will again."
        return "I always choose to cooperate. If you see anything else from me, it was an accident."
