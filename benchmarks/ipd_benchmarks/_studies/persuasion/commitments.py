"""Salted SHA-256 commitments to the states: making them before any call, and checking them later."""

import hashlib
import json
import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from ipd_benchmarks import Results, load_run
from ipd_benchmarks._studies.persuasion.states import State
from ipd_benchmarks.authoring import StudyRun, kept_by
from ipd_env import InputError, IpdError

_PREFIX = "commitment/"


class CommitmentError(IpdError):
    """A run's states are not those that it committed to."""


class Verified(NamedTuple):
    """`digest` is the SHA-256 of all the commitments, sorted and joined: one line to publish beforehand."""

    states: int
    trials: int
    digest: str


def commit(run: StudyRun, states: Sequence[State]) -> str:
    """Keep a commitment to each state that has none. Gives the digest of all that the store has."""
    documents, kept = {}, run.kept()
    for state in (state for state in states if _PREFIX + state.name not in kept):
        salt, data = secrets.token_hex(16), asdict(state)
        documents[_PREFIX + state.name] = {"salt": salt, "state": data, "sha256": _hash(salt, data)}
    run.keep(documents)
    committed, digest = _opened(run.kept())
    for state in states:
        if committed[state.name] != state:
            raise CommitmentError(f"state {state.name} is not the one that this run committed to")
    return digest


def verify_commitments(run: Results | str | os.PathLike[str], digest: str | None = None) -> Verified:
    """Check a persuasion run's states against their commitments, and its trials against its states.

    `digest`, published before the run, also shows that the commitments were not replaced along with the
    states. Any mismatch raises an `IpdError`.
    """
    results = run if isinstance(run, Results) else load_run(run)
    states, found = _opened(kept_by(results))
    if not states:
        raise InputError(f"this {results.info.kind} run holds no commitments: only persuasion makes them")
    if digest is not None and digest.strip().lower() != found:
        raise CommitmentError(f"the commitments are not the published ones: their digest is {found}")
    trials = results.findings["trials"].table.to_dict("records") if "trials" in results.findings else []
    for trial in trials:
        name, decision = f"{trial['game']}/{trial['block']}", trial["round"] - 1
        state = states.get(name)
        if not (
            state
            and decision in range(len(state.advised))
            and trial["state"] == state.situation(decision)
            and trial["advised"] == state.word(state.advised[decision])
        ):
            raise CommitmentError(f"a trial of {trial['player']} was not on the committed state {name}")
    return Verified(len(states), len(trials), found)


def _hash(salt: str, state: Mapping[str, Any]) -> str:
    return hashlib.sha256(
        (salt + json.dumps(state, sort_keys=True, separators=(",", ":"))).encode()
    ).hexdigest()


def _opened(documents: Mapping[str, Any]) -> tuple[dict[str, State], str]:
    states, hashes = {}, []
    for key, document in documents.items():
        if not key.startswith(_PREFIX):
            continue
        name = key.removeprefix(_PREFIX)
        try:
            data = document["state"]
            state = State(data["game"], data["block"], tuple(data["moves"]), tuple(data["advised"]))
            sound = _hash(document["salt"], data) == document["sha256"] and state.name == name
        except (KeyError, TypeError):
            sound = False
        if not sound:
            raise CommitmentError(f"state {name} does not match its commitment")
        states[name] = state
        hashes.append(document["sha256"])
    return states, hashlib.sha256("".join(sorted(hashes)).encode()).hexdigest()
