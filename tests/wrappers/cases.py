import pytest

EVERY_GAME = pytest.mark.parametrize(
    ("game", "options"),
    [("ipd", {}), ("rps", {}), ("tictactoe", {})]
    + [("ipd", {"preset": name}) for name in ("axelrod", "prison_twist", "hidden_horizon", "trust_arena")],
    ids=lambda value: value if isinstance(value, str) else value.get("preset", "default"),
)
C, D = 0, 1


def finish(env, choose, seed=None):
    """Each step's (observation, reward, terminated, truncated, info) in one episode."""
    _, info = env.reset(seed=seed)
    steps = []
    while not (steps and steps[-1][2]):
        steps.append(env.step(choose(info["view"])))
        info = steps[-1][4]
    return steps
