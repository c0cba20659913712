"""Mixed-model ANOVA and assessor diagnostics for a descriptive wine-tasting panel with missing scores."""

import numpy as np

KIND = "reduction"


def inputs(size, rng):
    shape = {"small": (4, 5, 3, 3), "medium": (30, 500, 4, 36), "large": (50, 1400, 4, 48)}[size]
    judges, wines, _, attributes = shape
    truth = rng.normal(0, 1.4, (1, wines, 1, attributes)) * rng.uniform(0.6, 1.3, (judges, 1, 1, 1))
    scores = np.clip(5 + truth + rng.normal(0, 0.6, (judges, 1, 1, attributes)) + rng.normal(0, 0.8, shape), 0, 10)
    scores[:, :, -1][rng.random((judges, wines, attributes)) < 0.05] = np.nan
    return (scores,)


def sum_of_squares(x, axis):
    return np.sum(x**2, axis=axis)


def run(scores):
    judges, wines, replicates, _ = scores.shape
    answered = np.count_nonzero(~np.isnan(scores), axis=2)
    cell = np.nanmean(scores, axis=2)
    residual = np.nansum((scores - cell[:, :, None]) ** 2, axis=(1, 2))
    residual_df = (answered - 1).sum(axis=1)
    grand = cell.mean(axis=(0, 1))
    judge_effect, wine_effect = cell.mean(axis=1) - grand, cell.mean(axis=0) - grand
    centred = cell - grand - judge_effect[:, None]
    mean_square = {
        "wine": judges * replicates * sum_of_squares(wine_effect, 0) / (wines - 1),
        "judge": wines * replicates * sum_of_squares(judge_effect, 0) / (judges - 1),
        "interaction": replicates * sum_of_squares(centred - wine_effect, (0, 1)) / ((judges - 1) * (wines - 1)),
        "error": residual.sum(axis=0) / residual_df.sum(axis=0),
    }
    others = (judges * wine_effect - centred) / (judges - 1)
    own_spread = sum_of_squares(centred, 1)
    assessors = {
        "agreement": (centred * others).sum(axis=1) / np.sqrt(own_spread * sum_of_squares(others, 1)),
        "scaling": np.einsum("jwa,wa->ja", centred, wine_effect) / sum_of_squares(wine_effect, 0),
        "discrimination": replicates * own_spread / (wines - 1) / (residual / residual_df),
    }
    f_wine = mean_square["wine"] / mean_square["interaction"]
    return f_wine, mean_square, assessors, np.median(cell, axis=0)
