"""The league's tables. What is secret enters them only when the league is over."""

import pandas as pd

from ipd_benchmarks import Chart, Finding
from ipd_benchmarks._studies.team_league.record import EVERYONE, League, Letter
from ipd_benchmarks.authoring import in_a_list, not_beaten, paired_effects

_SECRET = "Private parts are shown when the league ends."


def findings(league: League) -> dict[str, Finding]:
    found = {
        "teams": _teams(league),
        "players": _players(league),
        "changes": _changes(league),
        "stand_ins": _stand_ins(league),
        "messages": _messages(league),
        "statements": _statements(league),
        "programs": _programs(league),
    }
    return {name: finding for name, finding in found.items() if len(finding.table)}


def _ranks(scores: "pd.Series[float]", league: League) -> "pd.Series[int]":
    return scores.round(9).rank(method="min", ascending=league.rules.lower_is_better).astype(int)


def _teams(league: League) -> Finding:
    rows = []
    for number, played in enumerate(league.rounds, 1):
        scores = league.averages(played, "team")
        for (team, score), rank in zip(scores.items(), _ranks(scores, league), strict=True):
            submission = played.submissions[str(team)]
            rows.append(
                (number, rank, team, score, len(submission.faults.keys() - submission.programs.keys()))
            )
    table = pd.DataFrame(rows, columns=["league_round", "rank", "team", "score", "stand_ins"])
    leaders = table[(table["league_round"] == len(league.rounds)) & (table["rank"] == 1)]
    return Finding(
        "Team table",
        table,
        f"{_who_won(league, leaders)} A team's score is the mean of its players'. A stand-in played where a "
        "captain gave no valid program.",
        Chart("line", "league_round", "score", "team"),
    )


def _who_won(league: League, leaders: pd.DataFrame) -> str:
    sides, names = league.rounds[-1].sides, leaders["team"].tolist()
    teams = sides.assign(player=sides["team"], opponent=sides["opponent_team"])
    close = not_beaten(teams, "score", names[0], lower_is_better=league.rules.lower_is_better)
    when = f"in round {len(league.rounds)} of {league.length}"
    if close and not (set(close) <= set(names) and sides.loc[sides["team"].isin(names), "certain"].all()):
        text = (
            f"There is no clear winner {when}: {names[0]} can't be told apart from {in_a_list(close)}, "
            "so its lead may be chance"
        )
        return (
            f"{text}, and it had stand-ins for missing programs."
            if leaders["stand_ins"].any()
            else f"{text}."
        )
    with_help = ", but with stand-ins for missing programs" if leaders["stand_ins"].any() else ""
    return f"{in_a_list(names)} came first {when}{with_help}."


def _players(league: League) -> Finding:
    latest = league.rounds[-1]
    scores = {f"round_{n}": league.averages(played, "player") for n, played in enumerate(league.rounds, 1)}
    last = league.averages(latest, "player")
    members = {name: (team, place) for team, squad in league.squads.items() for place, name in squad.items()}
    teams = pd.Series({name: members[name][0] for name in last.index})
    table = pd.DataFrame(
        {
            "rank": _ranks(last, league),
            "team": teams,
            "rank_in_team": last.groupby(teams).transform(_ranks, league),
            **scores,
        }
    ).loc[last.index]
    table.insert(1, "player", table.index)
    if any(submission.faults for submission in latest.submissions.values()):
        table["flag"] = [_flag(league, len(league.rounds), *members[name]) for name in last.index]
    return Finding(
        "Player table",
        table.reset_index(drop=True),
        "Each player's mean over its matches, ranked by the latest round, overall and within its team.",
    )


def _changes(league: League) -> Finding:
    sides = pd.concat(played.sides.assign(league_round=n) for n, played in enumerate(league.rounds, 1))
    controls = {number + 1: number for number in range(1, len(league.rounds))}
    pair = ["player", "opponent", "repetition"]
    changes = paired_effects(sides, "score", controls, condition="league_round", by=["team"], pair=pair)
    return Finding(
        "Change from the round before",
        changes.table,
        "Every round is played on the same seeds, so a change comes from the programs. Intervals are over "
        "the team's matches.",
    )


def _flag(league: League, number: int, team: str, place: int) -> str:
    submission = league.rounds[number - 1].submissions[team]
    if place not in submission.faults:
        return ""
    return "last valid program" if place in submission.programs else "stand-in"


def _stand_ins(league: League) -> Finding:
    rows = [
        # The checker's errors quote the program.
        (number, league.squads[team][place], _flag(league, number, team, place), fault * league.is_over)
        for number, played in enumerate(league.rounds, 1)
        for team, submission in played.submissions.items()
        for place, fault in submission.faults.items()
    ]
    return Finding(
        "Players whose captain gave no valid program",
        pd.DataFrame(rows, columns=["league_round", "player", "played_by", "last_fault"]),
        "A stand-in's scores say nothing of the captain's play."
        + ("" if league.is_over else " Faults are shown when the league ends."),
    )


def _messages(league: League) -> Finding:
    letters = [letter for letter in league.letters if league.is_over or letter.to == EVERYONE]
    return Finding(
        "Messages", pd.DataFrame(letters, columns=list(Letter._fields)), "" if league.is_over else _SECRET
    )


def _statements(league: League) -> Finding:
    rows = [
        (number, team, submission.public, submission.private * league.is_over)
        for number, played in enumerate(league.rounds, 1)
        for team, submission in played.submissions.items()
        if submission.public or (submission.private and league.is_over)
    ]
    table = pd.DataFrame(rows, columns=["league_round", "team", "public", "private"])
    return Finding("Statements", table, "" if league.is_over else _SECRET)


def _programs(league: League) -> Finding:
    rows = [
        (number, league.squads[team][place], program.strip())
        for number, played in enumerate(league.rounds if league.is_over else (), 1)
        for team, submission in played.submissions.items()
        for place, program in sorted(submission.programs.items())
    ]
    return Finding("Programs", pd.DataFrame(rows, columns=["league_round", "player", "program"]))
