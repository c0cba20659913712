"""Alpha-band phase locking and weighted phase-lag index between EEG channels, after rejecting blink epochs."""

import numpy as np

KIND = "reduction"


def inputs(size, rng):
    epochs, channels, samples = {"small": (4, 4, 64), "medium": (60, 26, 256), "large": (90, 48, 512)}[size]
    t = np.arange(samples) / 128
    phase = rng.uniform(0, 6.28, (epochs, 1, 1)) + rng.normal(0, 0.8, (channels, 1))
    eeg = 8 * np.sin(2 * np.pi * 10 * t + phase) + rng.normal(0, 10, (epochs, channels, samples))
    eeg[::9, 0, 20:40] += 300
    return eeg, 128.0


def analytic_band(x, rate, centre, width):
    freqs = np.fft.fftfreq(x.shape[-1], 1 / rate)
    window = 2 * np.exp(-0.5 * ((freqs - centre) / width) ** 2) * (freqs > 0)
    return np.fft.ifft(np.fft.fft(x) * window)


def run(eeg, rate):
    clean = eeg[np.ptp(eeg, axis=2).max(axis=1) < 200]
    clean = clean - clean.mean(axis=1, keepdims=True)
    signal = analytic_band(clean, rate, centre=10.0, width=2.0)
    amplitude = np.abs(signal)
    channels = eeg.shape[1]
    plv, wpli = np.zeros((channels, channels)), np.zeros((channels, channels))
    for i in range(channels - 1):
        cross = signal[:, i, None] * signal[:, i + 1 :].conj()
        plv[i, i + 1 :] = np.abs((cross / (amplitude[:, i, None] * amplitude[:, i + 1 :])).mean(axis=2)).mean(axis=0)
        wpli[i, i + 1 :] = np.abs(cross.imag.sum(axis=(0, 2))) / np.abs(cross.imag).sum(axis=(0, 2))
    return plv + plv.T, wpli + wpli.T, 10 * np.log10((amplitude**2).mean(axis=(0, 2)))
