"""The bookkeeping that every scripted player shares."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

from ipd_env import PublicRules, Setting, View
from ipd_env.authoring import require_game


class Run(Protocol):
    """A player's state in one match. Calls alternate, starting with `choose`."""

    def choose(self, round: int) -> int: ...
    def observe(self, own: int, opponent: int, intended: int) -> None: ...


class Follower(ABC):
    """A policy whose move depends only on its seed and the view.

    It keeps one `Run` in step with the match, at a constant cost a round. Given a view of another match,
    or an earlier one, it starts a new run and replays the view's history.
    """

    name: str
    games: ClassVar[tuple[str, ...]]

    def __init__(self, **definition: Any) -> None:
        self._definition = definition
        self._seed: int | None = None
        self._progress: tuple[object, Run, int, int] | None = None

    @abstractmethod
    def _begin(self, setting: Setting, seed: int) -> Run: ...

    def describe(self) -> dict[str, Any]:
        return {"player": self.name, **self._definition}

    def check_rules(self, rules: PublicRules) -> None:
        require_game(self.name, self.games, rules)

    def reset(self, seed: int) -> None:
        self._seed, self._progress = seed, None

    def act(self, view: View) -> int:
        log, target = view._log, view.round
        # Dropped until the end, so that a run interrupted halfway through a round is never used again.
        progress, self._progress = self._progress, None
        if progress is not None and progress[0] is log and progress[2] <= target:
            _, run, round, move = progress
        else:
            self.check_rules(view.rules)
            run = self._begin(view.setting, view.seed if self._seed is None else self._seed)
            round, move = 0, run.choose(0)
        while round < target:
            run.observe(log.own[round], log.other[round], log.intended[round])
            round += 1
            move = run.choose(round)
        self._progress = log, run, round, move
        return move

    def __getstate__(self) -> dict[str, Any]:
        # A run may hold closures or a C++ object. The copy rebuilds it from its first view.
        return vars(self) | {"_progress": None}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"
