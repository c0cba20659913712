"""Difficulty and discrimination of exam items, and candidate abilities, from a two-parameter logistic model."""

import numpy as np

KIND = "reduction"


def inputs(size, rng):
    people, items, cycles = {"small": (40, 5, 2), "medium": (3500, 40, 18), "large": (14000, 60, 25)}[size]
    ability = rng.normal(size=(people, 1))
    p = logistic(rng.lognormal(0, 0.25, items) * (ability - rng.normal(0, 0.9, items)))
    responses = (rng.random((people, items)) < p).astype(np.int8)
    responses[rng.random((people, items)) < 0.08] = -1  # not presented
    return responses, cycles


def logistic(x):
    return 1 / (1 + np.exp(-x))


def posterior(right, wrong, slope, intercept, nodes):
    p = logistic(slope[:, None] * nodes + intercept[:, None])
    prior = np.exp(-0.5 * nodes**2)
    logp = right @ np.log(p) + wrong @ np.log1p(-p) + np.log(prior / prior.sum())
    peak = logp.max(axis=1, keepdims=True)
    post = np.exp(logp - peak)
    norm = post.sum(axis=1, keepdims=True)
    return post / norm, float(np.sum(peak + np.log(norm)))


def run(responses, cycles):
    right = (responses == 1).astype(float)
    wrong = (responses == 0).astype(float)
    nodes = np.linspace(-4, 4, 31)
    slope = np.ones(responses.shape[1])
    intercept = np.log((right.sum(0) + 0.5) / (wrong.sum(0) + 0.5))
    history = []

    for _ in range(cycles):
        post, loglik = posterior(right, wrong, slope, intercept, nodes)
        history.append(loglik)
        r = right.T @ post
        n = r + wrong.T @ post
        for _ in range(2):
            p = logistic(slope[:, None] * nodes + intercept[:, None])
            resid, w = r - n * p, n * p * (1 - p)
            ga = (resid * nodes).sum(1) - 4 * (slope - 1)  # mild priors on both
            gc = resid.sum(1) - 0.25 * intercept
            haa, hac, hcc = (w * nodes**2).sum(1) + 4, (w * nodes).sum(1), w.sum(1) + 0.25
            det = haa * hcc - hac**2
            slope += (hcc * ga - hac * gc) / det
            intercept += (haa * gc - hac * ga) / det

    post, _ = posterior(right, wrong, slope, intercept, nodes)
    ability = post @ nodes
    error_var = np.sum(post * (nodes - ability[:, None]) ** 2, axis=1)
    return {
        "discrimination": slope,
        "difficulty": -intercept / slope,
        "ability": ability,
        "reliability": ability.var() / (ability.var() + error_var.mean()),
        "loglik": history,
    }
