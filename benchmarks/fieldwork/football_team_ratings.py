"""Attack and defence ratings fitted to time-weighted match scores, and the match odds they imply."""

import numpy as np

KIND = "indexing"

MAX_GOALS = 10


def inputs(size, rng):
    teams, matches, sweeps = {"small": (6, 60, 4), "medium": (90, 50_000, 40), "large": (280, 380_000, 50)}[size]
    home = rng.integers(0, teams, matches)
    away = (home + rng.integers(1, teams, matches)) % teams
    attack, defence = rng.lognormal(0, 0.22, (2, teams))
    home_goals = rng.poisson(1.5 * attack[home] * defence[away])
    away_goals = rng.poisson(1.15 * attack[away] * defence[home])
    return home, away, home_goals, away_goals, rng.uniform(0, 1500, matches), teams, sweeps


def goal_probabilities(mean):
    k = np.arange(MAX_GOALS + 1)
    factorial = np.cumprod(np.maximum(k, 1))
    return np.exp(-mean)[..., None] * mean[..., None] ** k / factorial


def run(home, away, home_goals, away_goals, days_ago, teams, sweeps):
    w = 0.5 ** (days_ago / 400)

    def per_team(at_home, on_road):
        total = np.ones(teams)  # one goal of prior keeps thin records sensible
        np.add.at(total, home, w * at_home)
        np.add.at(total, away, w * on_road)
        return total

    scored = per_team(home_goals, away_goals)
    conceded = per_team(away_goals, home_goals)
    attack, defence, advantage = np.ones(teams), np.ones(teams), 1.0
    loglik = []
    for _ in range(sweeps):
        attack = scored / per_team(advantage * defence[away], defence[home])
        defence = conceded / per_team(attack[away], advantage * attack[home])
        advantage = (w @ home_goals) / (w @ (attack[home] * defence[away]))
        lam, mu = advantage * attack[home] * defence[away], attack[away] * defence[home]
        loglik.append(w @ (home_goals * np.log(lam) - lam + away_goals * np.log(mu) - mu))

    p_home = goal_probabilities(advantage * np.outer(attack, defence))
    p_away = goal_probabilities(np.outer(defence, attack))
    draw = (p_home * p_away).sum(axis=2)
    win = (p_home[..., 1:] * p_away.cumsum(axis=2)[..., :-1]).sum(axis=2)
    fixtures = ~np.eye(teams, dtype=bool)
    points = ((3 * win + draw) * fixtures).sum(axis=1) + ((3 * (1 - win - draw) + draw) * fixtures).sum(axis=0)
    return {
        "attack": attack,
        "defence": defence,
        "home": advantage,
        "loglik": loglik,
        "table": np.argsort(-points),
        "win": win,
    }
