"""The batch engine: two policies that act on arrays, in many matches at once."""

import numpy as np

from ipd_benchmarks._engines.plain import PlainTask
from ipd_benchmarks._records.moves import pack_moves
from ipd_benchmarks._records.played import FORFEIT, LENGTH, RESULT, Played
from ipd_env.authoring import derive
from ipd_env.hosting import MatchBatch, batch_actor


class BatchTask(PlainTask):
    def __call__(self) -> Played:
        rules, size = self.rules, len(self.seeds)
        actors = [
            batch_actor(policy, self.matchup.setting(rules.public, seat), size)
            for seat, policy in enumerate(self.policies)
        ]
        matches, keys = MatchBatch(rules, size), derive(self.seeds, 0)
        matches.begin(slice(None), keys)
        rounds, ticks = np.zeros(size, np.int64), np.zeros_like(matches.ticks)
        ended_by = np.full(size, RESULT if rules.turns else LENGTH, np.int8)
        codes = []
        while not rounds.all():
            _, over = matches.step(
                np.stack([actor.act(matches.views(seat)) for seat, actor in enumerate(actors)])
            )
            codes.append(pack_moves(matches.executed, matches.intended, rules))
            if over.any():
                ending = np.flatnonzero(over & (rounds == 0))
                rounds[ending], ticks[:, ending] = len(codes), matches.ticks[:, ending]
                ended_by[ending[matches.forfeited()[ending]]] = FORFEIT
                # Finished rows replay their match, so that actors only ever see positions that can occur.
                matches.begin(np.flatnonzero(over), keys[over])
        moves = np.stack(codes, axis=1)[np.arange(len(codes)) < rounds[:, None]]
        return Played.from_totals(rules, rounds, ticks, moves, ended_by)
