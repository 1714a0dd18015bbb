"""Base classes for scripted players. The built-in ones are written with these."""

from ipd_baselines._follower import Follower, Run
from ipd_baselines._tabular import TablePlayer

__all__ = ["Follower", "Run", "TablePlayer"]
