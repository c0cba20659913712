"""Every benchmark program is right at size small, with no fallback."""

import copy
from pathlib import Path

import numpy as np
import pytest

import sot
from benchmarks.workload import agree, load

PATHS = sorted((Path(__file__).parent.parent / "benchmarks").glob("*/*.py"))


@pytest.mark.filterwarnings("error::sot.CompileWarning")
@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_workload_matches_numpy(path, backend):
    if "scipy" in path.read_text():
        pytest.importorskip("scipy")
    module = load(path)
    traced = sot.trace(module.run, backend=backend)
    for seed in 1, 2:
        theirs = module.inputs("small", np.random.default_rng(seed))
        ours = copy.deepcopy(theirs)
        assert agree((traced(*ours), ours), (module.run(*theirs), theirs), getattr(module, "RTOL", None))
