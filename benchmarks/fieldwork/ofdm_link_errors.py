"""Bit error rate and error vector magnitude of a 16-QAM OFDM link over multipath with pilot channel estimation."""

import numpy as np

KIND = "program"

NFFT = 64
PREFIX = 16
LEVELS = np.array([-3, -1, 3, 1]) / np.sqrt(10)  # reflected binary order


def inputs(size, rng):
    symbols, points = {"small": (4, 2), "medium": (1200, 8), "large": (7000, 11)}[size]
    bits = rng.integers(0, 2, (symbols, NFFT, 4), dtype=np.uint8)
    taps = (rng.normal(size=6) + 1j * rng.normal(size=6)) * np.exp(-np.arange(6) / 2)
    return bits, taps / np.linalg.norm(taps), np.linspace(6, 24, points), 7


def modulate(bits):
    return LEVELS[2 * bits[..., 0] + bits[..., 1]] + 1j * LEVELS[2 * bits[..., 2] + bits[..., 3]]


def demodulate(z):
    inner = 2 / np.sqrt(10)
    decisions = [z.real > 0, np.abs(z.real) < inner, z.imag > 0, np.abs(z.imag) < inner]
    return np.stack(decisions, axis=-1).astype(np.uint8)


def run(bits, taps, snrs_db, seed):
    rng = np.random.default_rng(seed)
    pilot = np.exp(1j * np.pi * np.arange(NFFT) ** 2 / NFFT)
    data = modulate(bits)
    blocks = np.fft.ifft(np.vstack([pilot, pilot, data]), axis=1, norm="ortho")
    tx = np.hstack([blocks[:, -PREFIX:], blocks]).ravel()
    papr = 10 * np.log10(np.max(np.abs(tx) ** 2) / np.mean(np.abs(tx) ** 2))
    faded = np.convolve(tx, taps)[: tx.size]

    ber, evm = [], []
    for snr in snrs_db:
        n0 = 10 ** (-snr / 10)
        rx = faded + np.sqrt(n0 / 2) * (rng.standard_normal(tx.size) + 1j * rng.standard_normal(tx.size))
        grid = np.fft.fft(rx.reshape(-1, NFFT + PREFIX)[:, PREFIX:], axis=1, norm="ortho")
        impulse = np.fft.ifft(grid[:2].mean(axis=0) / pilot)
        impulse[PREFIX:] = 0
        h = np.fft.fft(impulse)
        equalised = grid[2:] * h.conj() / (np.abs(h) ** 2 + n0)
        ber.append(np.count_nonzero(demodulate(equalised) ^ bits) / bits.size)
        evm.append(np.sqrt(np.mean(np.abs(equalised - data) ** 2)))
    return {"ber": np.array(ber), "evm": np.array(evm), "papr_db": papr}
