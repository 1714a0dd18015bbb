"""Digests of seeded play and descriptions. Run under the first release, this prints released_play.json."""

import hashlib
import json

import ipd_env
from ipd_baselines import best_response

RULES = {
    "ipd": [
        {"rounds": 25, "noise": 0.1},
        {"preset": "prison_twist", "noise": 0.05, "noise_kind": "slip"},
        {"payoffs": "prison", "rounds": (5, 14), "reward_twist": 4, "objective": "win"},
    ],
    "rps": [{"rounds": 25}],
    "tictactoe": [{}] * 4,
}


def digest(spec, game):
    played = []
    for seed, options in enumerate(RULES[game]):
        env = ipd_env.make(game, **options)
        if spec.startswith("against "):
            policy = best_response(env, spec.removeprefix("against ")).policy
        else:
            policy = ipd_env.make_policy(spec)
        matches = ipd_env.play(env, policy, "random", seed), ipd_env.play(env, "random", policy, seed)
        played.append([policy.describe(), *(match.intended for match in matches)])
    return hashlib.sha256(json.dumps(played).encode()).hexdigest()[:12]


if __name__ == "__main__":
    from ipd_baselines._library import CATALOG

    specs = {game: [name for name in CATALOG if game in CATALOG[name].games] for game in RULES}
    specs["ipd"] += ["perfect", "against generous_tit_for_tat", "against contrite_tit_for_tat"]
    specs["rps"] += ["perfect", "against biased", "against random"]
    specs["tictactoe"] += ["perfect", "minimax(error_rate=0.4)", "against minimax(error_rate=0.4)"]
    print(json.dumps({game: {spec: digest(spec, game) for spec in specs[game]} for game in RULES}, indent=1))
