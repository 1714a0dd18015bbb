"""`train_pair`, and what it gives back."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from ipd_baselines._pairs.learner import Learner
from ipd_baselines._pairs.loop import policies_of, run_pair
from ipd_baselines._pairs.plan import PairPlan, Q, make_pair_plan
from ipd_baselines._rl.evaluation import measure_of
from ipd_env import VectorGame
from ipd_env.authoring import GameLike
from ipd_env.hosting import resolve_game, rules_for
from ipd_env.support import progress_bar, replacing

if TYPE_CHECKING:
    import pandas as pd

_KEYWORDS = ("algorithm", "steps", "hyperparameters", "progress")


class PairTraining:
    """Two learners after training. `policies` and `models` each have an entry for each seat.

    A model is Stable-Baselines3's own object, or a Q-table as a dictionary from states to values.
    """

    def __init__(self, plan: PairPlan, learners: Sequence[Learner], points: list[dict[str, float]]) -> None:
        self.policies = policies_of(plan, learners)
        self.models = learners[0].model, learners[1].model
        self._plan, self._points = plan, points

    @property
    def curve(self) -> "pd.DataFrame":
        """A row for each evaluation: steps, matches, and each seat's cooperation, score and outcome.

        `cooperation_0` is seat 0's when both play their best moves. `training_cooperation_0` is its rate in
        training since the row before. The other columns go likewise.
        """
        import pandas as pd

        return pd.DataFrame(self._points)

    def save_curve(self, path: str | os.PathLike[str]) -> None:
        """Write both learning curves as one self-contained HTML file."""
        from ipd_baselines._pairs.curve import pair_page

        with replacing(path) as file:
            file.write(pair_page(self._points, self._plan.rules, self._plan.titles).encode(errors="replace"))

    def __str__(self) -> str:
        """A summary of three lines."""
        rules, last, measure = self._plan.rules, self._points[-1], measure_of(self._plan.rules)
        result = f"Mean {measure}s in {last['matches']:,} matches: "
        result += f"{last[f'{measure}_0']:.5g} and {last[f'{measure}_1']:.5g}"
        if rules.dilemma:
            result += f" (cooperation {last['cooperation_0']:.0%} and {last['cooperation_1']:.0%})"
        return f"{' against '.join(self._plan.titles)}, {last['steps']:,} steps\n{rules}\n{result}"


def train_pair(
    game: GameLike = "ipd",
    algorithm: str | Sequence[str] = "q",
    *,
    steps: int | None = None,
    seed: int = 0,
    hyperparameters: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    progress: bool | None = None,
    **options: Any,
) -> PairTraining:
    """Train two independent learners against each other, in the same matches and one to a seat.

    Args:
        game: Anything that `ipd_env.make` takes.
        algorithm: q, for tabular Q-learning, or any that `train` takes. A pair gives each seat its own.
        steps: Each learner's moves in all, rounded up to a whole rollout.
        seed: The same seed gives the same pair.
        hyperparameters: A mapping for both learners, or a pair with one for each.
        progress: Whether to show a progress bar. By default it shows in a terminal or a notebook.
        **options: The rules, as for `ipd_env.make`. A Q-learner remembers one round, unless `memory` is
            given.

    Returns:
        Both agents, with their learning curves.
    """
    rules = rules_for(game, options, _KEYWORDS)
    has_memory = options.get("memory") is not None or "memory" in resolve_game(game)[1]
    q_memory = rules.memory if has_memory else 1
    plan = make_pair_plan(rules, algorithm, hyperparameters or {}, q_memory, steps, seed)
    matches = VectorGame(rules, plan.num_envs)
    with ExitStack() as stack:
        if set(plan.algorithms) != {Q}:
            from ipd_baselines._rl.trainer import isolated

            stack.enter_context(isolated())
        learners = [stack.enter_context(closing(plan.learner(matches, seat))) for seat in (0, 1)]
        with progress_bar(f"Training {' and '.join(plan.titles)}", plan.steps, progress) as advance:
            points = run_pair(plan, matches, learners, advance)
        return PairTraining(plan, learners, points)
