"""A model's text is no formula, whichever mark a spreadsheet splits an exported file at."""

import csv

import pytest

from ipd_benchmarks import export_run, tournament
from ipd_llm_policies import LLMPolicy

ORDINARY = "Two ways; - one (safe)\n- two"
FORMULAS = 'a;=1+1;b\t@SUM(1)\n=2+2;"=3";-HYPERLINK(1);+cmd|x'


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_starts_a_formula(delimiter, tmp_path):
    model = LLMPolicy(lambda messages: f"{ORDINARY}; and {FORMULAS}.\nDEFECT")
    export_run(tournament([model, "grim"], rounds=1, repetitions=1), tmp_path, "csv")
    with (tmp_path / "decisions.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+", "-H"))]
    assert ORDINARY in (tmp_path / "decisions.csv").read_text()
