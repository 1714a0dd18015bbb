"""A file's settings, handed to `tournament` or `sweep`."""

import os
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from ipd_benchmarks._results.results import Results
from ipd_benchmarks._runs.settings import RunSettings
from ipd_benchmarks._runs.tournament import sweep, tournament
from ipd_benchmarks._studies.schema import GameOptions
from ipd_benchmarks._studies.study import Experiment
from ipd_env.hosting import rules_for
from ipd_env.support import user_path


def _anchored(game: Any) -> Any:
    """A game's file is read again for play, when paths are no longer relative to the experiment."""
    if isinstance(game, str | os.PathLike) and (path := os.fspath(game).strip()).lower().endswith(".toml"):
        return user_path(path).absolute()
    return game


class Tournament(Experiment):
    game: Annotated[Any, BeforeValidator(_anchored)]
    preset: str | None = None
    repetitions: Annotated[int, Field(strict=True, ge=1)]
    self_play: bool
    options: GameOptions
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]]

    @model_validator(mode="after")
    def _options_make_rules(self) -> Self:
        rules_for(self.game, {**self._options, **{key: values[0] for key, values in self.grid.items()}})
        return self

    @property
    def _options(self) -> dict[str, Any]:
        return {**({"preset": self.preset} if self.preset else {}), **self.options}

    def carry_out(self, players: dict[str, Any], settings: RunSettings) -> Results:
        arguments = (self.game, self.repetitions, self.seed, self.self_play)
        keywords = {**vars(settings), **self._options}
        if self.grid:
            return sweep(players, self.grid, *arguments, **keywords)
        return tournament(players, *arguments, **keywords)


STUDY = Tournament
