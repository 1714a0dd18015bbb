"""Reference solutions by search over whole histories, in fractions. Nothing here comes from the package."""

from collections import defaultdict
from fractions import Fraction
from functools import cache

import numpy as np
from scipy.optimize import linprog

RPS = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]


class Game:
    """As one seat sees it: `payoffs[own][other]` is a pair, of what it gets and what its opponent does."""

    def __init__(self, options, seat=0):
        self.options = options
        table = options.get("payoffs", RPS)
        if isinstance(table, dict):
            table = [[table["R"], table["S"]], [table["T"], table["P"]]]
        cells = np.array(table, object)
        if cells.ndim == 2:
            cells = np.stack([cells, cells.T], axis=2)
        if seat:
            cells = cells.transpose(1, 0, 2)[..., ::-1]
        self.payoffs = [[[Fraction(str(each)) for each in cell] for cell in row] for row in cells]
        self.moves, self.replies = map(range, cells.shape[:2])
        self.sign = -1 if options.get("lower_is_better") else 1

    def number(self, name):
        return Fraction(str(self.options.get(name, 0)))

    def lasts(self, rounds):
        """The chance that a match has at least this many rounds."""
        low, high = self.options["rounds"]
        caps = Fraction(sum(cap >= rounds for cap in range(low, high + 1)), high - low + 1)
        return caps * (1 - self.number("stop_probability")) ** (rounds - 1)

    def goes_on(self, played):
        return self.lasts(played + 1) / self.lasts(played)

    def executed(self, move, moves):
        noise = self.number("noise")
        slips = self.options.get("noise_kind") == "slip"
        struck = [move or 1] if slips else [other for other in moves if other != move]
        ways = [(move, 1 - noise), *((result, noise / len(struck)) for result in struck)]
        return [(result, chance) for result, chance in ways if chance]

    def totals(self, own, other, mine, theirs):
        return own + self.payoffs[mine][theirs][0], other + self.payoffs[mine][theirs][1]

    def final(self, own, other):
        if own == other:
            return own - self.sign * self.number("tie_penalty")
        behind = own > other if self.sign < 0 else own < other
        return own + self.sign * self.number("reward_twist") if behind else own

    def result(self, own, other):
        lead = self.sign * (self.final(own, other) - self.final(other, own))
        return (lead > 0) - (lead < 0)


def best_play(game, cuts, actions, successors, choose=None):
    """The best (objective, signed score), or what `choose(history)` gets. Weights are never normalised."""

    def search(history, weights, own, other):
        moves = game.moves if choose is None else [choose(history)]
        outcomes = {}
        for mine in game.moves:
            for theirs in game.replies:
                outcomes[mine, theirs] = defaultdict(Fraction)
        for state, weight in weights.items():
            for branch, action in enumerate(actions[state]):
                share = Fraction(cuts[state][branch]) - Fraction(cuts[state][branch - 1] if branch else 0)
                for theirs, chance in game.executed(action, game.replies):
                    for mine in game.moves:
                        outcomes[mine, theirs][successors[state][branch][theirs][mine]] += (
                            weight * share * chance
                        )
        possible = {mine for move in moves for mine, _ in game.executed(move, game.moves)}
        by_executed = {mine: np.array([Fraction(0), Fraction(0)]) for mine in possible}
        for (mine, theirs), following in outcomes.items():
            if mine in possible and (mass := sum(following.values())):
                totals = game.totals(own, other, mine, theirs)
                score = game.sign * game.final(*totals)
                objective = game.result(*totals) if game.options.get("objective") == "win" else score
                goes_on = game.goes_on(len(history) + 1)
                by_executed[mine] += (1 - goes_on) * mass * np.array([objective, score])
                if goes_on:
                    by_executed[mine] += goes_on * np.array(
                        search([*history, (mine, theirs)], following, *totals)
                    )
        return max(
            tuple(sum(chance * by_executed[mine] for mine, chance in game.executed(move, game.moves)))
            for move in moves
        )

    return search([], {0: Fraction(1)}, Fraction(0), Fraction(0))


def minimax_matrices(game):
    """A function from (rounds played, own total, opponent's total) to that state's matrix of values."""

    @cache
    def value(played, own, other):
        goes_on = float(game.goes_on(played))
        later = matrix_value(matrix(played, own, other)) if goes_on else 0
        return (1 - goes_on) * game.result(own, other) + goes_on * later

    def entry(played, own, other, move, reply):
        return sum(
            float(p * q) * value(played + 1, *game.totals(own, other, mine, theirs))
            for mine, p in game.executed(move, game.moves)
            for theirs, q in game.executed(reply, game.replies)
        )

    def matrix(played, own, other):
        return np.array([[entry(played, own, other, a, b) for b in game.replies] for a in game.moves])

    return matrix


def matrix_value(matrix):
    """The most that the row player can guarantee, by linear programming."""
    size, columns = matrix.shape
    if (floor := matrix.min(axis=1).max()) == matrix.max(axis=0).min():
        return floor
    return -linprog(
        [0] * size + [-1],
        A_ub=np.c_[-matrix.T, np.ones(columns)],
        b_ub=np.zeros(columns),
        A_eq=[[1] * size + [0]],
        b_eq=[1],
        bounds=[(0, 1)] * size + [(None, None)],
    ).fun


def worst_against_optimal(matrix, move):
    """The least that a row gets among the column player's optimal strategies."""
    rows, size = matrix.shape
    limits = np.full(rows, matrix_value(matrix) + 1e-12)
    return linprog(matrix[move], A_ub=matrix, b_ub=limits, A_eq=[[1] * size], b_eq=[1]).fun
