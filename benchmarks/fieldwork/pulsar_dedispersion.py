"""Incoherent dedispersion of a filterbank over trial dispersion measures, with boxcar S/N."""

import numpy as np

KIND = "slice-loop"


def delays(dm, freqs, tsamp):
    return np.rint(4148.808 * dm * (freqs**-2 - freqs[0] ** -2) / tsamp).astype(int)


def inputs(size, rng):
    nchan, nsamp, ndm = {"small": (8, 400, 3), "medium": (192, 8192, 70), "large": (512, 16_384, 160)}[size]
    freqs = np.linspace(1500, 1250, nchan)
    data = rng.standard_normal((nchan, nsamp), dtype=np.float32)
    data[np.arange(nchan), 100 + delays(90, freqs, 1e-3)] += 3
    return data, freqs, np.linspace(0, 180, ndm), 1e-3


def run(data, freqs, dms, tsamp):
    nout = data.shape[1] - delays(dms[-1], freqs, tsamp).max()
    plane = np.zeros((len(dms), nout), dtype=np.float32)
    for k, dm in enumerate(dms):
        for chan, shift in enumerate(delays(dm, freqs, tsamp)):
            plane[k] += data[chan, shift : shift + nout]
    z = (plane - plane.mean(1, keepdims=True)) / plane.std(1, keepdims=True)
    snr = []
    for width in (1, 2, 4, 8):
        snr.append(z.max(axis=1))
        z = (z[:, width:] + z[:, :-width]) * 0.5**0.5
    return plane, np.array(snr)
