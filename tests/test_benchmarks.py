"""The tools that race the workloads and publish the results."""

import json
from xml.etree import ElementTree

from benchmarks import publish
from tests.interface.support import ROOT, python

WORKLOAD = """
KIND = "tiny"
def inputs(size, rng): return (rng.random(4),)
def run(x): return x * {factor}
"""


def test_a_race_times_right_answers_only(tmp_path):
    for folder, factor in ("workloads", 2), ("tuned", 3):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "double.py").write_text(WORKLOAD.format(factor=factor))
    options = "--engines", "sot-numpy,c", "--c-folder", tmp_path / "tuned", "--json", tmp_path / "race.json"
    done = python("-m", "benchmarks.race", tmp_path / "workloads", *options, cwd=ROOT)
    assert done.returncode == 0 and "sot-numpy: right on 1/1" in done.stdout, done.stderr
    results = json.loads((tmp_path / "race.json").read_text())["double"]
    assert (results["c"], results["sot-numpy"]["compiles"]) == ({"fail": "wrong"}, 1)


def test_the_table_and_the_chart_show_speed_ups(tmp_path, capsys):
    base = {"time": 0.04, "kind": "stencil"}
    race = {
        "a": {"numpy": base, "sot": {"time": 0.02}, "jax": {"fail": "error"}, "c": {"fail": "-"}},
        "b": {"numpy": base, "sot": {"time": 0.005}, "jax": {"time": 0.01}, "c": {"time": 0.001}},
    }
    (tmp_path / "race.json").write_text(json.dumps(race))
    publish.main([str(tmp_path / "race.json"), "--chart", str(tmp_path / "chart.svg")])
    assert capsys.readouterr().out.splitlines()[2:] == [
        "| a | stencil | 40 | 2 | error | - |",
        "| b | stencil | 40 | 8 | 4 | 40 |",
        "| **Geometric mean** |  |  | **4** | **2** | **40** |",
    ]
    dots = ElementTree.parse(tmp_path / "chart.svg").findall(".//{*}circle")[3:]
    sot_b, jax_b, c_b, sot_a = (float(dot.get("cx")) for dot in dots)
    assert sot_a < jax_b < sot_b < c_b
