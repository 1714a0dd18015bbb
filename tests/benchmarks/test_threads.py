import os

import pytest

from ipd_benchmarks._cli import threads

SLEEP = {"OMP_WAIT_POLICY": "PASSIVE"}


@pytest.mark.parametrize(
    ("load", "given", "expected"),
    [
        ("9.0 9.0 9.0 1/200 77", {}, SLEEP | {"GOMP_SPINCOUNT": "10000"}),
        ("0.1 0.1 0.1 9999/20000 77", {}, SLEEP),
        (None, {}, SLEEP),
        ("0.1 0.1 0.1 1/200 77", SLEEP, SLEEP),
    ],
)
def test_threads_spin_only_on_spare_cores_and_unless_the_user_chose(
    tmp_path, monkeypatch, load, given, expected
):
    if load:
        (tmp_path / "load").write_text(load)
    monkeypatch.setattr(threads, "_LOAD", tmp_path / "load")
    monkeypatch.setattr(os, "environ", dict(given))
    threads.choose_wait_policy()
    assert os.environ == expected
