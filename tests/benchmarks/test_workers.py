import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import ipd_env
from ipd_benchmarks import load_run, tournament
from ipd_env import IpdError

OPTIONS = {"noise": 0.1, "rounds": (10, 20), "repetitions": 14}


def field():
    return {
        "tables": "joss",
        "more tables": "grim",
        "batch": "soft_majority",
        "plain": lambda view: view.opponent_moves.count(1) % 2,
    }


def assert_same(results, players):
    alone = tournament(players, **OPTIONS)
    pd.testing.assert_frame_equal(results.matches, alone.matches)
    pd.testing.assert_frame_equal(results.rounds, alone.rounds)


def test_two_workers_give_the_records_of_one(tmp_path):
    import stable_baselines3

    import ipd_baselines
    import ipd_wrappers

    model = stable_baselines3.PPO("MlpPolicy", ipd_wrappers.make_gym("ipd", opponent="grim"), seed=0)
    players = {**field(), "sampling agent": ipd_baselines.from_sb3(model, deterministic=False)}
    results = tournament(players, workers=2, out=tmp_path / "run.db", **OPTIONS)
    assert_same(results, players)
    assert_same(load_run(tmp_path / "run.db"), players)
    assert results.rounds.query("player_a == 'sampling agent' and round == 1")["intended_a"].nunique() == 2


def test_a_standard_pool_under_spawn():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_same(tournament(field(), executor=pool, **OPTIONS), field())


@pytest.mark.integration
def test_a_dask_cluster_survives_a_killed_worker(tmp_path):
    marker, coordinator = str(tmp_path / "killed"), os.getpid()

    def assassin(view):
        if os.getpid() != coordinator and view.round == 5 and view.opponent.name == "plain":
            try:
                os.close(os.open(marker, os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                return 1
            os.kill(os.getpid(), signal.SIGKILL)
        return 1

    players = {**field(), "assassin": assassin}
    settings = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        assert_same(tournament(players, executor=cluster.scheduler_address, **OPTIONS), players)
        assert (tmp_path / "killed").exists()
        with Client(cluster, set_as_default=False) as client:
            assert_same(tournament(field(), executor=client, **OPTIONS), field())


def test_a_policy_that_cannot_be_sent_is_named():
    class Locked:
        def __init__(self):
            self.lock = threading.Lock()

        def act(self, view):
            return 0

    with pytest.raises(ValueError, match=r"Locked.* can't be sent to a worker"):
        tournament([Locked(), "grim"], workers=2)


def test_a_local_worker_that_dies_is_reported():
    with pytest.raises(ipd_env.IpdError, match="a worker process died"):
        tournament([lambda view: os._exit(1), "grim"], workers=2)


def test_a_task_that_the_executor_loses_is_sent_once_more():
    class Losing(ThreadPoolExecutor):
        def __init__(self, losses):
            super().__init__(1)
            self.losses = iter(range(losses))

        def submit(self, *task):
            return super().submit(*task) if next(self.losses, None) is None else super().submit(lambda: 1 / 0)

    with Losing(1) as executor:
        assert tournament(["grim", "random"], executor=executor).matches.equals(
            tournament(["grim", "random"]).matches
        )
    with Losing(99) as executor, pytest.raises(IpdError, match="a worker failed with ZeroDivisionError"):
        tournament(["grim", "random"], executor=executor)
