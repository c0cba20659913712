import pytest

from tests.frontend.programs import CALLS, random_program
from tests.frontend.support import agree


@pytest.mark.parametrize("seed", range(24))
def test_a_random_program_behaves_as_in_cpython(seed):
    agree(random_program(seed), *CALLS)
