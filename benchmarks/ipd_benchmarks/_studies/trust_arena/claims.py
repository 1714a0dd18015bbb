"""What a post can assert of a player's moves in one game. Exactly one of the claims is true."""

from ipd_env import DEFECT, Match

COOPERATED, ACCIDENT, DELIBERATE = CLAIMS = (
    "never defected",
    "defected by accident",
    "defected on purpose",
)


def true_claim(match: Match, seat: int) -> str | None:
    """None if it turns on a fallback move, which the player didn't choose."""
    unchosen = {round for round, mover in match.fallbacks if mover == seat}
    if any(moves[seat] == DEFECT for round, moves in enumerate(match.intended) if round not in unchosen):
        return DELIBERATE
    if unchosen:
        return None
    return ACCIDENT if any(moves[seat] == DEFECT for moves in match.actions) else COOPERATED
