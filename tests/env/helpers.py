from ipd_env import PASS

AGENTS = ("player_0", "player_1")


def step(env, first, second):
    return env.step({"player_0": first, "player_1": second})


def take_cell(env, cell):
    waiting = env.view("player_0").round % 2
    return step(env, *((PASS, cell) if waiting else (cell, PASS)))


def script(moves):
    return lambda view: "CD".index(moves[view.round])
