"""Bit-true second-order sigma-delta modulator and sinc3 decimator, with the in-band SNDR of a test tone."""

import numpy as np

KIND = "scalar-loop"
RTOL = 1e-7

FULL_SCALE = 1 << 15


def inputs(size, rng):
    nout, osr = {"small": (64, 16), "medium": (2048, 64), "large": (16384, 128)}[size]
    n = np.arange((nout + 4) * osr)
    tone = 0.5 * FULL_SCALE * np.sin(2 * np.pi * 11 * n / (nout * osr))
    return np.round(tone + rng.normal(0, 2, n.size)).astype(np.int32), osr, 11


class Modulator:
    def __init__(self, acc_bits=19):
        self.limit = (1 << (acc_bits - 1)) - 1
        self.i1 = self.i2 = 0
        self.overloads = 0

    def saturate(self, value):
        if abs(value) > self.limit:
            self.overloads += 1
            return self.limit if value > 0 else -self.limit
        return value

    def clock(self, sample):
        bit = self.i2 >= 0
        dac = FULL_SCALE if bit else -FULL_SCALE
        self.i2 = self.saturate(self.i2 + ((self.i1 - dac) >> 1))
        self.i1 = self.saturate(self.i1 + ((sample - dac) >> 1))
        return bit


def cic(bits, osr, order=3):
    acc = 2 * bits.astype(np.int64) - 1
    for _ in range(order):
        acc = np.cumsum(acc)
    return np.diff(acc[osr - 1 :: osr], n=order)[1:] / osr**order


def run(samples, osr, tone_bin):
    dsm = Modulator()
    bits = np.array([dsm.clock(s) for s in samples.tolist()], dtype=np.uint8)
    pcm = cic(bits, osr)
    power = np.abs(np.fft.rfft(pcm * np.hanning(pcm.size + 1)[:-1])) ** 2
    lo, hi = tone_bin - 2, tone_bin + 3
    sndr = 10 * np.log10(power[lo:hi].sum() / (power[2:lo].sum() + power[hi:].sum()))
    return {"stream": np.packbits(bits), "pcm": pcm, "sndr": sndr, "enob": (sndr - 1.76) / 6.02, "ovl": dsm.overloads}
