"""A run in progress. Tournaments, sweeps and studies are all plans that are carried out on one."""

import warnings
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._records.findings import Finding
from ipd_benchmarks._records.info import ArmInfo, RunInfo
from ipd_benchmarks._records.played import Played
from ipd_benchmarks._records.records import Catalog, Records
from ipd_benchmarks._results.results import Results
from ipd_benchmarks._runs.estimate import estimate
from ipd_benchmarks._runs.fixtures import Arm, Fixture
from ipd_benchmarks._runs.journals import connect, models_in
from ipd_benchmarks._runs.ledger import Ledger, RunStopped
from ipd_benchmarks._runs.overlap import Job, Overlap
from ipd_benchmarks._runs.schedule import Seating, schedule
from ipd_benchmarks._runs.settings import RunSettings
from ipd_benchmarks._runs.tasks import tasks_for
from ipd_benchmarks._runs.workers import open_executor, play_tasks
from ipd_benchmarks._store.calls import CallSite
from ipd_benchmarks._store.store import Store
from ipd_env.hosting import (
    check_rules,
    checked_seed,
    copy_of,
    env_for,
    is_interactive,
    match_script,
    run_async,
    seat_seed,
)
from ipd_env.support import progress_bar
from ipd_llm_policies._journal import inside_a_run

T = TypeVar("T")


def execute(
    plan: Callable[["Run"], object],
    kind: str,
    seed: int,
    settings: RunSettings,
    design: Mapping[str, Any] = {},
) -> Results:
    """Carry out a plan. `kind`, `seed` and `design` (JSON data) must be the same when it is resumed.

    A plan runs from its start each time, and is quick up to where it stopped, as stored matches and replies
    are not played or asked again. An error or Ctrl-C carries the results so far as `.results`.
    """
    with ExitStack() as stack:
        run = Run(RunInfo.new(kind, checked_seed(seed), design), settings, stack)
        stack.callback(inside_a_run.reset, inside_a_run.set(True))
        try:
            plan(run)
        except RunStopped as stop:
            results = run.finish(str(stop))
            warnings.warn(f"the run is unfinished: {stop}", UnfinishedRunWarning, stacklevel=3)
            return results
        except (Exception, KeyboardInterrupt) as error:
            vars(error)["results"] = run.results(str(error) or "it was interrupted")
            raise
        return run.finish("")


class UnfinishedRunWarning(UserWarning):
    """A run stopped at a limit, or some of its matches lost their connection."""


class Run:
    def __init__(self, info: RunInfo, settings: RunSettings, stack: ExitStack) -> None:
        self.settings, self.seed = settings, info.seed
        self._stack = stack
        self.store = stack.enter_context(Store.for_writing(settings.out, info, rehearsal=settings.dry_run))
        self._ledger = Ledger(self.store.calls, settings)
        self._catalog = Catalog()
        self._arms: dict[str, ArmInfo] = {}
        self._played: list[Records] = []
        self._findings: dict[str, Finding] = {}

    def enter(self, arm: Arm) -> None:
        """Check an arm's players against its rules, and both against what is stored under its name."""
        for policy in arm.players.values():
            check_rules(policy, arm.rules.public)
        info = ArmInfo.of(arm.rules, arm.labels, arm.players)
        self.store.enter(arm.name, info)
        earlier = self._arms.get(arm.name, info).players
        self._arms[arm.name] = replace(info, players={**earlier, **info.players})
        self._catalog.enter(arm.name, arm.players)

    def play(self, fixtures: Sequence[Fixture], label: str = "Playing") -> Results:
        """The results of these fixtures, playing those not stored. Raises `RunStopped` if any is left."""
        for arm in dict.fromkeys(fixture.arm for fixture in fixtures):
            self.enter(arm)
        records, seatings = schedule(fixtures, self.seed, self._catalog)
        self._played.append(records)
        for seating in seatings:
            seating.rows = self.store.restore(records, seating.rows, seating.arm.name, seating.names)
        seatings = [seating for seating in seatings if len(seating.rows)]
        waits = waiting_players(fixtures)
        attended = any(is_interactive(policy) for seating in seatings for policy in seating.policies)
        with progress_bar(label, len(records), False if attended else self.settings.progress) as advance:
            advance(np.count_nonzero(records.rounds))
            keep = partial(self._keep, records, advance)
            # Models go first, so that a bad key shows at once.
            if waiting := [seating for seating in seatings if waits(seating)]:
                width = 1 if attended else self.settings.concurrency
                self._overlap.run(self._match_jobs(waiting, records, keep, advance), width)
            if quick := [seating for seating in seatings if not waits(seating)]:
                tasks = tasks_for(quick, records.seed, self.settings.engine, sent=self._executor is not None)
                play_tasks(tasks, self._executor, self.settings.keep_moves, lambda t, p: keep(t.rows, p))
        if missing := len(records) - np.count_nonzero(records.rounds):
            raise self._stop(f"{missing:,} of {len(records):,} matches are still to play")
        return self._results(records, self.store.info)

    def journaled(self, policy: T, site: CallSite, seed: int | None = None) -> T:
        """A copy of the policy whose model calls, if it makes any, are kept under `site`."""
        if is_interactive(policy):
            return policy
        copy: T = copy_of(policy, site.player, seed)
        connect(copy, self._ledger, site)
        return copy

    def gather(self, jobs: Iterable[Callable[[], Awaitable[T]]], label: str = "Asking") -> list[T]:
        """Do jobs that ask journaled policies, overlapped. Raises `RunStopped` if any is unfinished."""
        numbered, answers = list(enumerate(jobs)), dict[int, T]()
        with progress_bar(label, len(numbered), self.settings.progress) as advance:

            async def answer(number: int, job: Callable[[], Awaitable[T]]) -> None:
                answers[number] = await job()
                advance(status=self._spending())

            self._overlap.run((partial(answer, *entry) for entry in numbered), self.settings.concurrency)
        if missing := len(numbered) - len(answers):
            raise self._stop(f"{missing:,} of {len(numbered):,} questions are still to ask")
        return [answers[number] for number, _ in numbered]

    def report(self, name: str, finding: Finding) -> None:
        """Add a table to the results. The first one is the run's headline."""
        self._findings[name] = finding

    def results(self, unfinished: str = "") -> Results:
        """All that has been played and reported so far."""
        records = Records.joined(self._catalog, [part.finished() for part in self._played])
        return self._results(records, replace(self.store.info, unfinished=unfinished))

    def finish(self, unfinished: str) -> Results:
        if self.settings.dry_run:  # its matches are made of stand-in replies, so none is returned
            empty = Records.unplayed(self._catalog, 0)
            info = replace(self.store.info, unfinished="it was a dry run")
            return Results(empty, self._arms, info, estimate=estimate(self._ledger.rehearsed))
        self.store.conclude(self._findings, unfinished)
        return self.results(unfinished)

    def _results(self, records: Records, info: RunInfo) -> Results:
        calls, documents = self.store.calls.reader(), self.store.read_documents()
        return Results(records, self._arms, info, self._findings, calls, documents=documents)

    @cached_property
    def _overlap(self) -> Overlap:
        overlap = Overlap(self._ledger)
        self._stack.callback(overlap.close)
        return overlap

    @cached_property
    def _executor(self) -> Any:
        return self._stack.enter_context(open_executor(self.settings.workers, self.settings.executor))

    def _stop(self, remaining: str) -> RunStopped:
        failures = self._overlap.failures
        lost = f"{len(failures):,} lost the connection ({failures[0]})" if failures else ""
        return RunStopped("; ".join(part for part in (remaining, self._ledger.stopped, lost) if part))

    def _spending(self) -> str:
        calls, cost = self._ledger.calls, self._ledger.cost
        return (f"{calls:,} calls" if calls else "") + (f", ${cost:,.2f}" if cost else "")

    def _match_jobs(
        self,
        seatings: Sequence[Seating],
        records: Records,
        keep: Callable[[NDArray[np.int32], Played], None],
        advance: Callable[..., None],
    ) -> Iterator[Job]:
        def show_spending(event: object) -> None:
            advance(0, self._spending())

        async def play_one(seating: Seating, row: int) -> None:
            match_site = CallSite(seating.arm.name, "", *seating.names, int(records.repetition[row]))
            env, seed = env_for(seating.arm.rules), int(records.seed[row])
            sites = [match_site._replace(player=name, seat=seat) for seat, name in enumerate(seating.names)]
            first, second = (
                self.journaled(policy, site, seat_seed(seed, site.seat))
                for policy, site in zip(seating.policies, sites, strict=True)
            )
            script = match_script(env, (first, second), seed, seating.matchup, show_spending)
            match = await run_async(script, self._overlap.stop_if_fatal)
            keep(np.array([row], np.int32), Played.from_matches([match]))

        return (partial(play_one, seating, row) for seating in seatings for row in seating.rows.tolist())

    def _keep(
        self,
        records: Records,
        advance: Callable[..., None],
        rows: NDArray[np.int32],
        played: Played,
    ) -> None:
        finished = rows[: len(played.rounds)].astype(np.intp)
        records.fill(finished, played)
        self.store.add_matches(records, finished, played)
        advance(len(finished), self._spending())
        if played.error:
            raise played.error


def waiting_players(fixtures: Iterable[Fixture]) -> Callable[[Fixture | Seating], bool]:
    """Tells which of these fixtures, or their seatings, have a player that calls a model or is awaited."""
    policies = {
        id(each): each for arm in {fixture.arm for fixture in fixtures} for each in arm.players.values()
    }
    waiting = {key for key, policy in policies.items() if hasattr(policy, "act_async") or models_in(policy)}
    return lambda match: any(id(policy) in waiting for policy in match.policies)
