"""What every study has: the common keys of its file, and the way from them to results."""

import inspect
import re
from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from ipd_benchmarks._results.results import Results
from ipd_benchmarks._runs.callers import may_call_models
from ipd_benchmarks._runs.run import Run, execute
from ipd_benchmarks._runs.settings import RunSettings
from ipd_benchmarks._studies.schema import GameOptions, ModelOptions, Table
from ipd_env import InputError, Policy, Rules, make_policy
from ipd_env.authoring import Players, PolicyLike
from ipd_env.hosting import checked_seed, lasting_name, named_players, numbered, rules_for
from ipd_env.support import read_toml_file, user_path
from ipd_llm_policies import LLMPolicy

_LOCAL_MODEL = re.compile(r"(?<=^llm:local:)[^(]+")


class Experiment(Table):
    """The settings of an experiment file. Their defaults stand once, in the shipped file."""

    study: str
    players: Any
    seed: Annotated[int, Field(strict=True), AfterValidator(checked_seed)]
    model: ModelOptions = Field(default_factory=dict)

    @abstractmethod
    def carry_out(self, players: dict[str, Any], settings: RunSettings) -> Results: ...

    def entrants(self, players: Players) -> dict[str, Any]:
        named = named_players(players)
        if not named:
            raise InputError("there are no players")
        made = [(name, self.entrant(player)) for name, player in named.items()]
        return numbered((lasting_name(name, entrant), entrant) for name, entrant in made)

    def calls_models(self, players: dict[str, Any]) -> bool:
        return any(map(may_call_models, players.values()))

    def entrant(self, player: PolicyLike) -> Any:
        """The policy, with the options under [model] wherever it has none of its own."""
        if isinstance(player, str):  # weights load later, perhaps from another working folder
            player = _LOCAL_MODEL.sub(_absolute_if_a_folder, player)
        policy = make_policy(player)
        if not isinstance(policy, LLMPolicy):
            return policy
        return policy.with_defaults(**self.model)


class Study(Experiment):
    """An experiment with a plan and findings of its own."""

    # Keys that a resumed run must keep. The store guards each arm's rules and players by itself.
    fixed: ClassVar[set[str]] = set()

    @abstractmethod
    def plan(self, run: Run, players: dict[str, Any]) -> None:
        """Play, ask and report. It starts over on resuming, so it must do the same each time."""

    def design(self, players: dict[str, Any]) -> dict[str, Any]:
        return self.model_dump(include=self.fixed)

    def carry_out(self, players: dict[str, Any], settings: RunSettings) -> Results:
        if not settings.keep_moves:
            raise InputError(f"{self.study} measures moves, so keep_moves can't be false")
        plan = partial(self.plan, players=players)
        return execute(plan, self.study, self.seed, settings, self.design(players), self._fixed_defaults())

    def _fixed_defaults(self) -> dict[str, Any]:
        """Runs that were stored before a key was added were made at its default."""
        file = Path(inspect.getfile(type(self))).with_name("study.toml")
        shipped = read_toml_file(file, max_bytes=file.stat().st_size) if self.fixed and file.exists() else {}
        fields = type(self).model_fields
        return {
            key: shipped[key] if key in shipped else fields[key].get_default(call_default_factory=True)
            for key in self.fixed
        }


class DilemmaStudy(Study):
    """A study of the prisoner's dilemma, whose options the file may change."""

    preset: str | None = None
    options: GameOptions = Field(default_factory=dict)

    @model_validator(mode="after")
    def _options_make_rules(self) -> Self:
        self.rules()
        return self

    def rules(self, **changes: Any) -> Rules:
        return rules_for("ipd", {"preset": self.preset, **self.options, **changes})


def variant(policy: Policy, **options: Any) -> Policy:
    """A model with these options. Other players have no prompt to change."""
    return policy.with_options(**options) if isinstance(policy, LLMPolicy) else policy


def at_least_two(players: Mapping[str, Any]) -> dict[str, Any]:
    """A lone player meets a copy of itself."""
    if len(players) > 1:
        return dict(players)
    ((name, player),) = players.items()
    return {name: player, f"{name}#2": player}


def _absolute_if_a_folder(source: re.Match[str]) -> str:
    folder = user_path(source[0])
    return str(folder.resolve()) if folder.is_dir() else source[0]
