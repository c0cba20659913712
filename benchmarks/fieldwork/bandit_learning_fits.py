"""Fit a two-rate Q-learning model to each participant's reversal-learning choices and compare it with a coin flip."""

import itertools
import math

import numpy as np

KIND = "scalar-loop"


def inputs(size, rng):
    people, trials, grid = {"small": (2, 30, 2), "medium": (18, 160, 4), "large": (30, 240, 6)}[size]
    subjects = []
    for _ in range(people):
        q, alpha, beta = np.full(2, 0.5), rng.uniform(0.2, 0.6), rng.uniform(2, 7)
        choice, reward = np.zeros(trials, int), np.zeros(trials)
        for t in range(trials):
            choice[t] = rng.random() < 1 / (1 + np.exp(-beta * (q[1] - q[0])))
            reward[t] = rng.random() < (0.8 if choice[t] == t // 20 % 2 else 0.2)
            q[choice[t]] += alpha * (reward[t] - q[choice[t]])
        choice[rng.random(trials) < 0.03] = -1  # no response
        subjects.append({"choice": choice, "reward": reward})
    return subjects, np.linspace(0.15, 0.75, grid), np.geomspace(1.5, 9, grid)


def log_likelihood(params, choices, rewards):
    alpha_gain, alpha_loss, beta = params
    Q = [0.5, 0.5]
    ll = 0.0
    for c, r in zip(choices, rewards):
        if c < 0:
            continue
        ll -= math.log1p(math.exp(-beta * (Q[c] - Q[1 - c])))
        rpe = r - Q[c]
        Q[c] += (alpha_gain if rpe > 0 else alpha_loss) * rpe
        Q[1 - c] += 0.05 * (0.5 - Q[1 - c])  # forgetting
    return ll


def win_stay_lose_shift(choice, reward):
    valid = (choice[1:] >= 0) & (choice[:-1] >= 0)
    stay, won = (choice[1:] == choice[:-1])[valid], reward[:-1][valid] > 0
    return stay[won].mean(), 1 - stay[~won].mean()


def run(subjects, alphas, betas):
    grid = list(itertools.product(alphas.tolist(), alphas.tolist(), betas.tolist()))
    estimates, log_bf = [], []
    for s in subjects:
        choices, rewards = s["choice"].tolist(), s["reward"].tolist()
        ll = np.array([log_likelihood(p, choices, rewards) for p in grid])
        evidence = np.logaddexp.reduce(ll)
        estimates.append(np.exp(ll - evidence) @ np.array(grid))
        log_bf.append(evidence - math.log(len(grid)) + np.sum(s["choice"] >= 0) * math.log(2))
    estimates = np.array(estimates)
    bias = estimates[:, 0] - estimates[:, 1]
    t_stat = bias.mean() / (bias.std(ddof=1) / math.sqrt(len(bias)))
    return estimates, np.array(log_bf), t_stat, np.array([win_stay_lose_shift(**s) for s in subjects])
