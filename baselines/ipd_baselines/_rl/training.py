"""`train`, and what it gives back."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ipd_baselines._rl.checkpoint import stored_card
from ipd_baselines._rl.evaluation import measure_of, optimum
from ipd_baselines._rl.outputs import checked_outputs
from ipd_baselines._rl.plan import TrainingPlan, make_plan
from ipd_baselines._rl.policy import TrainedPolicy
from ipd_env import InputError
from ipd_env.authoring import GameLike, Players
from ipd_env.hosting import rules_for
from ipd_env.support import progress_bar, replacing, require_extra
from ipd_wrappers.learning import Seat

if TYPE_CHECKING:
    import pandas as pd

_NAMED_OPPONENTS = 4


class Training:
    """A finished training: the agent as `policy`, and Stable-Baselines3's own object as `model`."""

    def __init__(
        self, plan: TrainingPlan, policy: TrainedPolicy, model: Any, points: list[dict[str, Any]]
    ) -> None:
        self.policy, self.model = policy, model
        self._plan, self._points = plan, points

    @property
    def curve(self) -> "pd.DataFrame":
        """A row for each evaluation: steps, matches, score, outcome, training_score, training_outcome."""
        import pandas as pd

        return pd.DataFrame(self._points).astype({"training_score": float, "training_outcome": float})

    @property
    def score(self) -> float:
        """The agent's mean final score in the last evaluation; when it plays to win, its mean outcome."""
        return float(self._points[-1][measure_of(self._plan.rules)])

    @cached_property
    def optimum(self) -> float | None:
        """The exact best `score` against each opponent, averaged. None unless all can be solved."""
        opponents = self._plan.fixed_opponents
        return optimum(self._plan.rules, opponents, self._plan.seat) if opponents else None

    def save_curve(self, path: str | os.PathLike[str]) -> None:
        """Write the learning curve as one self-contained HTML file."""
        from ipd_baselines._rl.curve import curve_page

        page = curve_page(self._points, self._plan.rules, self._title, self.optimum, self._optimum_name)
        with replacing(path) as file:
            file.write(page.encode(errors="replace"))

    def __str__(self) -> str:
        """A summary of three lines."""
        rules, last, measure = self._plan.rules, self._points[-1], measure_of(self._plan.rules)
        notes = f"untrained {self._points[0][measure]:.5g}"
        if self.optimum is not None:
            notes += f"; {self._optimum_name} {self.optimum:.5g}"
        rival = "" if self._plan.fixed_opponents else " against itself"
        result = f"Mean {measure} in {last['matches']:,} matches{rival}: {self.score:.5g} ({notes})"
        return f"{self._title}, {last['steps']:,} steps\n{rules}\n{result}"

    @property
    def _title(self) -> str:
        names = list(self._plan.opponents)
        against = ", ".join(names) if len(names) <= _NAMED_OPPONENTS else f"{len(names)} opponents"
        return f"{self._plan.recipe.class_name} against {against}"

    @property
    def _optimum_name(self) -> str:
        return (
            "exact optimum if told who the opponent is"
            if len(self._plan.fixed_opponents) > 1
            else "exact optimum"
        )


def train(
    game: GameLike = "ipd",
    opponent: Players = "random",
    *,
    algorithm: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    seat: Seat | None = None,
    out: str | os.PathLike[str] | None = None,
    curve: str | os.PathLike[str] | None = None,
    arrays: str | os.PathLike[str] | None = None,
    hyperparameters: Mapping[str, Any] | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Training:
    """Train an agent with Stable-Baselines3. No file that a training didn't write is replaced.

    Args:
        game: Anything that `ipd_env.make` takes.
        opponent: A player, or a list or pool from which one is drawn for each match. "self" puts the agent in
            both seats, and "league" is its past selves.
        algorithm: ppo, a2c, dqn, recurrent_ppo or maskable_ppo. By default ppo, or maskable_ppo where a move
            can be illegal.
        steps: The agent's moves in all, rounded up to a whole rollout. The default depends on the algorithm.
        seed: The same seed gives the same weights, with one version of torch on one kind of processor.
        seat: 0, 1 or "random". By default 0, and random if the seats differ.
        out: A .zip checkpoint for `sb3:PATH`, which is kept up to date. The same call resumes it, up to
            `steps` in all.
        curve: An HTML file for the learning curve.
        arrays: A file for the agent as plain arrays, which `agent:PATH` plays.
        hyperparameters: The algorithm's own arguments, and `num_envs`, `net_arch` and `lstm_hidden_size`.
        progress: Whether to show a progress bar. By default it shows in a terminal or a notebook.
        **options: The rules, as for `ipd_env.make`.

    Returns:
        The agent, with its score and its learning curve.
    """
    plan = make_plan(rules_for(game, options), opponent, seat, algorithm, hyperparameters or {}, steps, seed)
    path = checked_outputs(out, curve, arrays)
    if arrays is not None and plan.recipe.is_recurrent:
        raise InputError("a recurrent network can't be saved as plain arrays")
    points = _curve_so_far(path, plan) if path and path.exists() else []
    require_extra("sb3_contrib", "rl")
    from ipd_baselines._rl.trainer import Trainer, isolated

    with isolated(), progress_bar(f"Training {plan.recipe.class_name}", plan.steps, progress) as advance:
        trainer = Trainer(plan, path, points)
        trainer.run(advance)
        training = Training(plan, trainer.policy, trainer.model, trainer.points)
    checked_outputs(out, curve, arrays)  # a file may have appeared meanwhile
    if arrays is not None:
        training.policy.save(arrays)
    if curve is not None:
        training.save_curve(curve)
    return training


def _curve_so_far(path: Path, plan: TrainingPlan) -> list[dict[str, Any]]:
    card = stored_card(path)
    if card is None or not card.training:
        raise InputError(f"{path} holds a model that wasn't trained here: choose another file")
    changed = [key for key, value in plan.identity.items() if card.training.get(key) != value]
    if not changed and card.training.get("definitions", plan.definitions) != plan.definitions:
        changed = ["opponents"]
    if not card.rules or (card.rules.env_id, card.rules.options) != (plan.rules.env_id, plan.rules.options):
        changed.insert(0, "rules")
    if changes := " and ".join(changed):
        raise InputError(
            f"{path} holds a training that differs in its {changes}: delete it, or choose another file"
        )
    return list(card.training["curve"])
