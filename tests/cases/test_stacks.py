"""Stacks of matrices."""

import numpy as np

from tests.cases.harness import differential


@differential(needs_kernel=True)
def test_each_matrix_of_a_stack_is_solved(whole, attempt, close):
    @whole
    def f(a, b):
        return np.linalg.det(a), np.linalg.inv(a), np.linalg.solve(a, b), np.linalg.cholesky(a)

    rng = np.random.default_rng(0)

    def case(stack, side, odd=None):
        a = rng.uniform(-1, 1, (*stack, side, side)) + 8 * np.eye(side)
        if odd is not None:
            a[-1] *= odd
        return attempt(f, a, rng.normal(size=(*stack, side, 2)))

    shapes = [((1001,), 3), ((0,), 3), ((9, 11), 2), ((70,), 4)]
    return [*(close(case(*shape)) for shape in shapes), *(close(case((1001,), 3, odd)) for odd in (0, -1, np.nan))]


@differential(needs_kernel=True)
def test_a_stack_of_columns_keeps_numpys_order(whole):
    a = np.asfortranarray(np.arange(9000.0).reshape(90, 100))
    return whole(lambda a: [np.stack([a, a + 1], axis) for axis in range(3)])(a)
