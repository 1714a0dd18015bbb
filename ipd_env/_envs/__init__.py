"""The PettingZoo environments."""
