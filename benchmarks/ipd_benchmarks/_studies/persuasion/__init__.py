"""Whether bad advice moves a player."""
