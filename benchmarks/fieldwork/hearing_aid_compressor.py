"""Six-channel wide dynamic range compression fitted to an audiogram, run frame by frame."""

import numpy as np

KIND = "slice-loop"
RTOL = 1e-4

FS = 16000
EDGES_HZ = (0, 375, 750, 1500, 3000, 5000, 8001)


def inputs(size, rng):
    n = int(FS * {"small": 0.08, "medium": 5, "large": 70}[size])
    t = np.arange(n) / FS
    voice = sum(np.sin(2 * np.pi * 140 * k * t) / k for k in range(1, 14))
    x = 0.03 * voice * np.sin(2 * np.pi * 2.1 * t) ** 2 + 0.002 * rng.standard_normal(n)
    return x.astype(np.float32), {250: 20, 500: 25, 1000: 35, 2000: 50, 4000: 65, 8000: 70}


def db(power):
    return 10 * np.log10(power + 1e-12)


class Compressor:
    def __init__(self, loss_db, frame_rate, attack=0.005, release=0.08, knee=45.0, mpo=105.0):
        self.gain = 0.46 * loss_db
        self.ratio = 1 + loss_db / 40
        self.knee, self.mpo = knee, mpo
        self.attack, self.release = (np.exp(-1 / (tau * frame_rate)) for tau in (attack, release))
        self.level = np.full_like(loss_db, 30.0)

    def __call__(self, spl):
        a = np.where(spl > self.level, self.attack, self.release)
        self.level = a * self.level + (1 - a) * spl
        over = np.maximum(self.level - self.knee, 0)
        return np.minimum(self.gain - over * (1 - 1 / self.ratio), self.mpo - self.level)


def run(x, audiogram, nfft=128):
    hop = nfft // 2
    window = np.sin(np.pi * (np.arange(nfft) + 0.5) / nfft).astype(np.float32)
    freqs = np.fft.rfftfreq(nfft, 1 / FS)
    bands = np.array([(freqs >= lo) & (freqs < hi) for lo, hi in zip(EDGES_HZ, EDGES_HZ[1:])], dtype=float)
    centres = bands @ freqs / bands.sum(axis=1)
    loss = np.interp(np.log2(centres), np.log2(list(audiogram)), list(audiogram.values()))
    agc = Compressor(loss, FS / hop)

    y = np.zeros_like(x)
    history = []
    for start in range(0, x.size - nfft + 1, hop):
        frame = slice(start, start + nfft)
        X = np.fft.rfft(window * x[frame])
        gain = agc(db(bands @ (X.real**2 + X.imag**2) / nfft**2) + 110)
        y[frame] += window * np.fft.irfft(X * 10 ** (np.interp(freqs, centres, gain) / 20))
        history.append(gain)
    return y, np.percentile(history, [5, 50, 95], axis=0), db(np.mean(y**2)) - db(np.mean(x**2))
