from typing import Annotated, Any

from typer import Argument, Option

from ipd_benchmarks._cli import common


def play(
    first: Annotated[str, Argument(help="The player in seat 0: a spec, such as human or tit_for_tat.")],
    second: Annotated[str, Argument(help="The player in seat 1.")],
    game: common.Game = "ipd",
    preset: common.Preset = None,
    assignments: common.Set = None,
    seed: common.Seed = 0,
    show_prompts: Annotated[
        bool, Option("--show-prompts", help="Print exactly what models are sent.")
    ] = False,
    as_json: common.Json = False,
) -> None:
    """Play one match, round by round."""
    import ipd_env
    from ipd_benchmarks._cli.commentary import Commentary, PromptPrinter, match_data
    from ipd_benchmarks._cli.output import note, print_json, say
    from ipd_benchmarks._runs.seats import WithJournal
    from ipd_env.hosting import check_rules, named_players

    env = ipd_env.make(game, **common.game_options(preset, assignments, game))
    players = named_players([first, second])
    if len(players) != 2:
        raise ipd_env.InputError("a match takes two players, not a pool: use ipd tournament")
    policies: list[Any] = [ipd_env.make_policy(spec) for spec in players.values()]
    names = list(players)
    write = note if as_json else say
    for policy in policies:
        check_rules(policy, env.rules.public)
        if hasattr(policy, "narrates"):  # the commentary already tells a person what happened
            policy.narrates = False

    # A person who is playing must not be shown what the rules keep from players.
    people = [seat for seat, policy in enumerate(policies) if getattr(policy, "interactive", False)]
    if show_prompts:
        policies = [
            WithJournal(policy, PromptPrinter(name, write))
            for name, policy in zip(names, policies, strict=True)
        ]
    commentary = Commentary(env, names, people, write)
    quiet = as_json and not people
    if not quiet:
        commentary.introduce()
    matchup = ipd_env.Matchup((ipd_env.Identity(names[0]), ipd_env.Identity(names[1])))
    match = ipd_env.play(
        env, policies[0], policies[1], seed, matchup=matchup, watch=None if quiet else commentary
    )
    if as_json:
        print_json(match_data(match))
    else:
        commentary.conclude(match)
