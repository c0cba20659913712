"""Non-negative factorisation of a Raman map by multiplicative updates after baseline removal."""

import numpy as np

KIND = "linalg"


def remove_baseline(X, order=2):
    V = np.vander(np.linspace(-1, 1, X.shape[1]), order + 1)
    coef = np.linalg.lstsq(V, X.T, rcond=None)[0]
    return np.maximum(X - (V @ coef).T, 1e-6)


def inputs(size, rng):
    pixels, bands, k, iters = {"small": (20, 40, 3, 5), "medium": (1200, 400, 6, 25), "large": (6000, 600, 6, 30)}[size]
    axis = np.linspace(0, 1, bands)
    pure = 1 / (1 + ((axis - rng.random((k, 1))) / 0.02) ** 2)
    X = rng.dirichlet(np.ones(k), pixels) @ pure + 0.4 * axis**2 + rng.normal(0, 0.01, (pixels, bands))
    return X, rng.uniform(0.1, 1, (pixels, k)), rng.uniform(0.1, 1, (k, bands)), iters


def run(X, W0, H0, iters, eps=1e-9):
    X = remove_baseline(X)
    W, H = W0.copy(), H0.copy()
    loss = []
    for it in range(iters):
        H *= W.T.dot(X) / (W.T.dot(W).dot(H) + eps)
        W *= X.dot(H.T) / (W.dot(H.dot(H.T)) + eps)
        if it % 5 == 0:
            loss.append(np.linalg.norm(X - W @ H, "fro"))
    scale = H.max(axis=1)
    return W * scale, H / scale[:, None], np.array(loss)
