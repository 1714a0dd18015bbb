"""A log file as a run."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ipd_benchmarks._importing.columns import find_columns, is_one_sided, likeness
from ipd_benchmarks._importing.logs import LoggedMatch, axelrod_matches, is_axelrod, logged_matches, told_once
from ipd_benchmarks._importing.scores import payoffs_shown, read_moves, scored, stated
from ipd_benchmarks._importing.sheet import read_sheet, row_error
from ipd_benchmarks._records.info import ArmInfo, RunInfo
from ipd_benchmarks._records.played import Details, Played
from ipd_benchmarks._records.records import Catalog, Records
from ipd_benchmarks._results.results import Results
from ipd_benchmarks._runs.fixtures import ONLY_ARM
from ipd_env import Decision, Identity, InputError, Matchup, Rules
from ipd_env.hosting import MAX_PLAYERS, rules_for


def import_log(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    game: str = "ipd",
    columns: Mapping[str, str] | None = None,
    labels: Sequence[str] | None = None,
    **options: Any,
) -> Results:
    """A run from a CSV file of moves, or from an interaction file that Axelrod wrote.

    Args:
        out: A new file to keep the run in.
        columns: Column titles by role, where they aren't recognized. An empty title turns a role off.
        labels: The file's word for each move, in the game's order: ("J", "F") if J cooperates.
        options: The game's options. Payoffs that aren't given are read from the file's points, if it has any.
    """
    if (given := rules_for(game, options))._on_board:
        raise InputError("only logs of ipd and rps can be imported")
    labels = labels.split(",") if isinstance(labels, str) else labels
    try:
        matches, used = _read(path, columns or {})
        rules, played = _score(matches, given, labels, options)
    except InputError as error:
        located = str(error).startswith("row ")
        raise (InputError(f"{path}, {error}") if located else error) from None
    design = {"file": Path(path).name, "columns": used, **({"labels": list(labels)} if labels else {})}
    records = _records(matches, played)
    arm = ArmInfo(rules, {}, {name: {"imported": True} for name in records.catalog.players})
    results = Results(records, {ONLY_ARM: arm}, RunInfo.new("import", 0, design))
    if out is not None:
        results.save(out)
    return results


def _read(path: str | os.PathLike[str], given: Mapping[str, str]) -> tuple[list[LoggedMatch], str]:
    """The matches, and in words which columns they came from."""
    sheet = read_sheet(path, partial(likeness, given=given))
    if not sheet.rows:
        raise row_error(sheet.header.number, "this looks like the header, but no rows follow it")
    if is_axelrod(sheet.header) and not given:
        return axelrod_matches(sheet), "those of an Axelrod interaction file"
    found = find_columns(sheet.header, given)
    used = ", ".join(f"{role}={sheet.header.cells[place]}" for role, place in found.items())
    matches = logged_matches(sheet, found)
    if is_one_sided(sheet.header, found) and len(joined := told_once(matches)) < len(matches):
        return joined, f"{used}. Each match is there from both sides, and counts once"
    return matches, used


def _score(
    matches: list[LoggedMatch], given: Rules, labels: Sequence[str] | None, options: Mapping[str, Any]
) -> tuple[Rules, Played]:
    turns = [turn for match in matches for both in match.rounds for turn in both]
    lengths = np.array([len(match.rounds) for match in matches])
    moves, points = read_moves(turns, given._game, labels), stated(turns, "points")
    shown: dict[str, Any] = {}
    if not {"rounds", "stop_probability"} & options.keys():
        shown["rounds"] = (lengths.min().item(), lengths.max().item())
    if given.game == "ipd" and not {"payoffs", "preset"} & options.keys():
        shown["payoffs"] = payoffs_shown(turns, moves, points, options)
    rules = rules_for(given.env_id, {**options, **shown})
    shortest = 1 if rules.horizon.stop_probability else rules.horizon.low
    for match in matches:
        if not (shortest or 1) <= len(match.rounds) <= (rules.horizon.high or np.inf):
            cause = f"this match ends after round {len(match.rounds)}, but the rules say {rules.horizon}"
            raise row_error(match.rounds[-1][0].row, cause)
    played = scored(rules, turns, lengths, moves, points)
    for row, (match, start) in enumerate(zip(matches, (np.cumsum(lengths) - lengths).tolist(), strict=True)):
        decisions = {
            (round, seat): Decision(moves[seat, start + round], reasoning=turn.reasoning)
            for round, both in enumerate(match.rounds)
            for seat, turn in enumerate(both)
            if turn.reasoning
        }
        if decisions:
            first, second = map(Identity, match.players)
            played.details[row] = Details(Matchup((first, second)), decisions=decisions)
    return rules, played


def _records(matches: list[LoggedMatch], played: Played) -> Records:
    catalog = Catalog()
    met: Counter[frozenset[str]] = Counter()
    records = Records.unplayed(catalog, len(matches))
    for row, match in enumerate(matches):
        catalog.enter(ONLY_ARM, match.players)
        if len(catalog.players) > MAX_PLAYERS:
            raise InputError(f"a run can't have more than {MAX_PLAYERS:,} players, and this log has")
        records.player[:, row] = [catalog.players[name] for name in match.players]
        records.repetition[row] = met[frozenset(match.players)]
        met[frozenset(match.players)] += 1
    records.fill(np.arange(len(matches)), played)
    # In the order in which a stored run is read, so that a match keeps its number.
    pair = np.sort(records.player, axis=0)
    return records.take(np.lexsort((records.repetition, pair[1], pair[0])))
