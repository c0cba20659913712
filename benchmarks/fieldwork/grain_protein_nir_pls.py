"""Cross-validated PLS calibration of wheat protein on near-infrared spectra."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

KIND = "linalg"
RTOL = 1e-6


def inputs(size, rng):
    n, nwl, folds, ncomp = {"small": (30, 70, 3, 4), "medium": (500, 700, 8, 10), "large": (2400, 1400, 10, 14)}[size]
    wl = np.linspace(1100, 2500, nwl)
    peaks = np.array([2180, 1940, 2100, 2310, 1450, 1720])
    conc = rng.normal([12, 13, 65, 2, 9, 3], [1.8, 1.0, 3.0, 0.4, 1.0, 0.5], (n, 6))
    X = conc @ np.exp(-0.5 * ((wl - peaks[:, None]) / 55) ** 2) / 100
    X = X * rng.normal(1, 0.08, (n, 1)) + rng.normal(0.3, 0.05, (n, 1)) + rng.normal(0, 4e-4, X.shape)
    return X, conc[:, 0] + rng.normal(0, 0.12, n), folds, ncomp


def snv(X):
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True)


def savgol(X, width=11, order=2, deriv=1):
    A = np.vander(np.arange(width) - width // 2, order + 1, increasing=True)
    return sliding_window_view(X, width, axis=1) @ np.linalg.pinv(A)[deriv]


class PLS1:
    def __init__(self, n_components):
        self.n_components = n_components

    def fit(self, X, y):
        self.x_mean_, self.y_mean_ = X.mean(axis=0), y.mean()
        E, f = X - self.x_mean_, y - self.y_mean_
        W, P = np.zeros((2, X.shape[1], self.n_components))
        q = np.zeros(self.n_components)
        for a in range(self.n_components):
            w = E.T @ f
            W[:, a] = w / np.linalg.norm(w)
            t = E @ W[:, a]
            P[:, a], q[a] = E.T @ t / (t @ t), f @ t / (t @ t)
            E -= np.outer(t, P[:, a])
            f = f - q[a] * t
        self.coef_ = np.cumsum(W @ np.linalg.inv(P.T @ W) * q, axis=1)  # one column per model size
        return self

    def predict(self, X):
        return (X - self.x_mean_) @ self.coef_ + self.y_mean_


def run(spectra, protein, folds, max_components):
    X = savgol(snv(spectra))
    predicted = np.empty((len(X), max_components))
    for k in range(folds):
        test = np.arange(len(X)) % folds == k
        predicted[test] = PLS1(max_components).fit(X[~test], protein[~test]).predict(X[test])
    rmsecv = np.sqrt(np.mean((predicted - protein[:, np.newaxis]) ** 2, axis=0))
    best = int(np.argmax(rmsecv < 1.02 * rmsecv.min()))
    final = PLS1(best + 1).fit(X, protein)
    return {"rmsecv": rmsecv, "n_components": best + 1, "coef": final.coef_[:, -1], "rpd": protein.std() / rmsecv[best]}
