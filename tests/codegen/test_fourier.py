"""Fourier transforms in kernels give NumPy's very bits, whatever the number of threads."""

import numpy as np
import pytest

import sot
from sot.ops.fourier import Fourier
from tests.cases.harness import differential

RNG = np.random.default_rng(0)


def transforms(x, norm):
    fft, z = np.fft, x + 1j
    return (
        *(fft.fft(x, norm=norm), fft.ifft(z, len(x) + 3, 0, norm), fft.rfft(x, norm=norm), fft.rfft(x, 9, 0)),
        *(fft.irfft(z, norm=norm), fft.irfft(z, 11, 0), fft.fftn(z, norm=norm), fft.ifftn(z, norm=norm)),
        *(fft.rfftn(x, norm=norm), fft.irfftn(z, norm=norm), fft.irfftn(z, (7,), (0,)), fft.fft(x > 0)),
    )


def assert_identical(got, want):
    for ours, theirs in zip(got, want, strict=True):
        assert (ours.dtype, ours.shape, ours.strides) == (theirs.dtype, theirs.shape, theirs.strides)
        assert ours.tobytes() == theirs.tobytes()


@pytest.mark.parametrize("norm", [None, "ortho", "forward"])
@pytest.mark.parametrize(
    "shapes", [[(9000,), (101,)], [(131, 90), (67, 211), (9, 12)], [(21, 30, 17), (12, 13, 14)]], ids=["1", "2", "3"]
)
@pytest.mark.parametrize("order", "CF")
def test_transforms_are_native_and_identical(shapes, order, norm):
    traced = sot.trace(transforms, fullgraph=True)
    for shape in shapes:
        for x in (RNG.normal(size=shape).copy(order), -np.zeros(shape, order=order)):
            assert_identical(traced(x, norm), transforms(x, norm))
    kernels = traced._sot_compiler.kernels
    assert not any(kernel.side_exits for kernel in kernels)
    assert any(isinstance(node.op, Fourier) for kernel in kernels for node in kernel.node.walk())


def test_a_loop_of_transforms_is_one_kernel():
    def filtered(rows, field):
        for at in range(len(rows)):
            rows[at, ::-2] = np.fft.irfft(np.fft.rfft(rows[at, ::2])[:20], 64)
        for _ in range(len(field)):
            field = np.fft.ifft2(np.fft.fft2(field) + 1)
        return rows, field

    rows, field, traced = RNG.normal(size=(3000, 128)), RNG.normal(size=(20, 30)) + 0j, sot.trace(filtered)
    assert_identical(traced(rows.copy(), field), filtered(rows.copy(), field))
    assert sot.stats(traced).kernels == 1


@differential(needs_kernel=True)
def test_an_overflow_in_any_line_warns(whole):
    x = np.ones((200, 128))
    x[-1] = 1e308
    return np.isfinite(whole(lambda x: np.fft.rfft(x))(x))
