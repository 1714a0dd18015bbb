"""Reference solutions by search over whole histories, in fractions. Nothing here comes from the package."""

from collections import defaultdict
from fractions import Fraction
from functools import cache

import numpy as np
from scipy.optimize import linprog

RPS = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]


class Game:
    def __init__(self, options):
        self.options = options
        named = options.get("payoffs")
        matrix = [[named["R"], named["S"]], [named["T"], named["P"]]] if named else RPS
        self.payoffs = [[Fraction(str(payoff)) for payoff in row] for row in matrix]
        self.moves = range(len(matrix))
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

    def executed(self, move):
        noise = self.number("noise")
        struck = 1 if self.options.get("noise_kind") == "slip" else 1 - move
        return [(result, chance) for result, chance in ((move, 1 - noise), (struck, noise)) if chance]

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
            for theirs in game.moves:
                outcomes[mine, theirs] = defaultdict(Fraction)
        for state, weight in weights.items():
            for branch, action in enumerate(actions[state]):
                share = Fraction(cuts[state][branch]) - Fraction(cuts[state][branch - 1] if branch else 0)
                for theirs, chance in game.executed(action):
                    for mine in game.moves:
                        outcomes[mine, theirs][successors[state][branch][theirs][mine]] += (
                            weight * share * chance
                        )
        possible = {mine for move in moves for mine, _ in game.executed(move)}
        by_executed = {mine: np.array([Fraction(0), Fraction(0)]) for mine in possible}
        for (mine, theirs), following in outcomes.items():
            if mine in possible and (mass := sum(following.values())):
                totals = own + game.payoffs[mine][theirs], other + game.payoffs[theirs][mine]
                score = game.sign * game.final(*totals)
                objective = game.result(*totals) if game.options.get("objective") == "win" else score
                goes_on = game.goes_on(len(history) + 1)
                by_executed[mine] += (1 - goes_on) * mass * np.array([objective, score])
                if goes_on:
                    by_executed[mine] += goes_on * np.array(
                        search([*history, (mine, theirs)], following, *totals)
                    )
        return max(
            tuple(sum(chance * by_executed[mine] for mine, chance in game.executed(move))) for move in moves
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
            float(p * q)
            * value(played + 1, own + game.payoffs[mine][theirs], other + game.payoffs[theirs][mine])
            for mine, p in game.executed(move)
            for theirs, q in game.executed(reply)
        )

    def matrix(played, own, other):
        return np.array([[entry(played, own, other, a, b) for b in game.moves] for a in game.moves])

    return matrix


def matrix_value(matrix):
    """The most that the row player can guarantee, by linear programming."""
    size = len(matrix)
    return -linprog(
        [0] * size + [-1],
        A_ub=np.c_[-matrix.T, np.ones(size)],
        b_ub=np.zeros(size),
        A_eq=[[1] * size + [0]],
        b_eq=[1],
        bounds=[(0, 1)] * size + [(None, None)],
    ).fun


def worst_against_optimal(matrix, move):
    """The least that a row gets among the column player's optimal strategies."""
    size = len(matrix)
    limits = np.full(size, matrix_value(matrix) + 1e-12)
    return linprog(matrix[move], A_ub=matrix, b_ub=limits, A_eq=[[1] * size], b_eq=[1]).fun
