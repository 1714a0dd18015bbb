"""How `agent:champion` plays: python -m speed.champion [ranks] [rematch] [exploitability] [--runs FOLDER]

With `--runs`, the tournaments behind the ranks are kept in that folder, and resumed from it.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

import ipd_env
from ipd_baselines import best_response, expected_scores
from ipd_benchmarks import tournament
from ipd_benchmarks._cli.output import print_table

CHAMPION = "agent:champion"
ENTRANTS = (CHAMPION, "agent:generalist")
ROUNDS, NOISE_RATES = 200, (0.0, 0.05)
RULES: dict[str, Any] = {"rounds": ROUNDS, "hide_horizon": True}
REMATCHES = 16


def scores(name: str, players: Any, noise: float, runs: Path | None, **design: Any) -> pd.DataFrame:
    """[player, opponent]: points a round, in one match."""
    out = runs / f"{name}-{noise:g}" if runs else None
    matches = tournament(players, repetitions=1, noise=noise, out=out, **RULES, **design).matches
    return _seats(matches).pivot_table("score", "player", "opponent") / ROUNDS


def field_scores(noise: float, runs: Path | None) -> pd.DataFrame:
    """Each member meets its own twin too, so that all are scored against the same opponents."""
    return scores("field", "axelrod_short", noise, runs, self_play=True)


def ranks(runs: Path | None) -> pd.DataFrame:
    champion: Any = ipd_env.make_policy(CHAMPION)
    rows = []
    for noise in NOISE_RATES:
        field = field_scores(noise, runs)
        entrants = scores("entrants", list(ENTRANTS), noise, runs, opponents="axelrod_short")
        for group, opponents in (("whole field", field.columns), ("held out", champion.origin["held_out"])):
            members = field[opponents].mean(axis=1).sort_values(ascending=False)
            shown = {name: entrants.loc[name][opponents].mean() for name in ENTRANTS}
            shown |= {name: members[name] for name in (*members.index[:3], "axelrod:TitForTat")}
            rows += [
                {
                    "noise": noise,
                    "against": group,
                    "player": name,
                    "points_a_round": mean,
                    "members_ahead": int((members > mean).sum()),
                }
                for name, mean in shown.items()
            ]
    return pd.DataFrame(rows)


def rematch(runs: Path | None) -> pd.DataFrame:
    """One noisy match with each opponent can't part the leaders, so they meet the field again."""
    noise = max(NOISE_RATES)
    rival = field_scores(noise, runs).mean(axis=1).idxmax()
    players = {"champion": CHAMPION, "rival": str(rival)}
    design: dict[str, Any] = {"repetitions": REMATCHES, "seed": 1, "noise": noise, **RULES}
    matches = tournament(players, opponents="axelrod_short", **design).matches
    seats = _seats(matches)
    # Each opponent's matches are in the order of their repetitions.
    seats["repetition"] = seats.groupby(["player", "opponent"]).cumcount()
    means = seats.pivot_table("score", "repetition", "player")[list(players)] / ROUNDS
    means["lead"] = means["champion"] - means["rival"]
    return means.agg(["mean", "sem"]).T.rename(index={"rival": rival}).reset_index()


def _seats(matches: pd.DataFrame) -> pd.DataFrame:
    sides = [matches[[f"player_{me}", f"player_{other}", f"score_{me}"]] for me, other in ("ab", "ba")]
    seats = pd.concat(side.set_axis(["player", "opponent", "score"], axis=1) for side in sides)
    return seats.sort_index(kind="stable").reset_index(drop=True).astype({"player": str, "opponent": str})


def exploitability(runs: Path | None) -> pd.DataFrame:
    """Exact points a round. The best response knows the length."""
    rows = []
    for noise in NOISE_RATES:
        for spec in (CHAMPION, "tit_for_tat", "axelrod:EvolvedLookerUp2_2_2", "axelrod:EvolvedFSM16Noise05"):
            env = ipd_env.make(noise=noise, **RULES)
            rows.append(
                {
                    "noise": noise,
                    "player": spec,
                    "against_itself": expected_scores(env, spec, spec)[0] / ROUNDS,
                    "best_response": best_response(env, spec).score / ROUNDS,
                }
            )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (ranks, rematch, exploitability)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=" or ".join(jobs))
    parser.add_argument("--runs", type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(jobs):
        parser.error(f"unknown job {min(unknown)}")
    for name in arguments.jobs or jobs:
        print_table(jobs[name](arguments.runs), name)
