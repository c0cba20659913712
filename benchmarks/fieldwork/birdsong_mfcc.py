"""Mel-frequency cepstral features with deltas for field recordings of bird song."""

import numpy as np

KIND = "program"


def hz_to_mel(f):
    return 2595 * np.log10(1 + f / 700)


def mel_bank(nfilt, nfft, sr):
    hz = 700 * (10 ** (np.linspace(hz_to_mel(300), hz_to_mel(sr / 2), nfilt + 2) / 2595) - 1)
    f = np.fft.rfftfreq(nfft, 1 / sr)
    bank = np.zeros((nfilt, f.size))
    for m in range(nfilt):
        lo, mid, hi = hz[m : m + 3]
        bank[m] = np.maximum(0, np.minimum((f - lo) / (mid - lo), (hi - f) / (hi - mid)))
    return bank


def inputs(size, rng):
    clips, n, nfft, nfilt = {
        "small": (1, 600, 128, 8),
        "medium": (28, 66_000, 512, 40),
        "large": (280, 66_000, 512, 40),
    }[size]
    t = np.arange(n) / 22_050
    song = np.sin(2 * np.pi * 3500 * t + 60 * np.sin(40 * t))
    return [(6000 * song + rng.normal(0, 900, n)).astype(np.int16) for _ in range(clips)], nfft, nfilt


def run(clips, nfft, nfilt, sr=22_050, ncep=7):
    bank = mel_bank(nfilt, nfft, sr)
    dct = np.cos(np.pi / nfilt * np.outer(np.arange(nfilt) + 0.5, np.arange(ncep)))
    features = []
    for pcm in clips:
        x = pcm / 32768.0
        x = np.append(x[0], x[1:] - 0.97 * x[:-1])
        frames = np.lib.stride_tricks.sliding_window_view(x, nfft)[:: nfft // 4] * np.hamming(nfft)
        cep = np.log(np.abs(np.fft.rfft(frames)) ** 2 @ bank.T + 1e-10) @ dct
        features.append(np.hstack([cep.mean(0), cep.std(0), np.abs(cep[2:] - cep[:-2]).mean(0)]))
    return np.array(features)
