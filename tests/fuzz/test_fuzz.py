"""A quick seeded run of the fuzzer. `make fuzz` runs a long one on fresh seeds."""

import pytest

from tests.fuzz.checking import check
from tests.fuzz.programs import Case, generate
from tests.fuzz.shrinking import shrink

pytestmark = pytest.mark.skipif("sys.platform == 'win32'", reason="protects pages with mprotect")


@pytest.mark.parametrize("seed", range(100, 140))
def test_a_generated_program_behaves_as_in_cpython(seed):
    case = generate(seed)
    verdict = check(case)
    assert not verdict.fault, f"{verdict.detail}\n{case.source}"


def test_a_seed_gives_one_case():
    assert generate(7) == generate(7) != generate(8)


def test_shrinking_keeps_only_what_matters():
    source = "def f(a):\n    x = a + 1\n    if x:\n        y = (a * 2 + abs(a // 3)).copy()\n    return x"
    small = shrink(Case(source, generate(0).calls), lambda case: "//" in case.source, seconds=60)
    assert (small.source, len(small.calls)) == ("def f(a):\n    y = a // 3", 1)
