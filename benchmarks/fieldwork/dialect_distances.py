"""A dialect map from survey answers: weighted distances between villages, scaling and average-linkage groups."""

import numpy as np

KIND = "program"


def inputs(size, rng):
    villages, questions = {"small": (7, 10), "medium": (280, 200), "large": (660, 340)}[size]
    location = rng.uniform(0, 1, (villages, 2)) * [300, 180]
    answers = np.empty((villages, questions), dtype=int)
    for q in range(questions):
        hearths = rng.uniform(0, 1, (rng.integers(2, 7), 2)) * [300, 180]
        reach = np.linalg.norm(location[:, None] - hearths, axis=2)
        answers[:, q] = np.argmin(reach + rng.normal(0, 30, reach.shape), axis=1)
    answers[rng.random(answers.shape) < 0.04] = -1  # not recorded
    return answers, rng.uniform(0.5, 1.5, questions), location, 3 if size == "small" else 6


def linguistic_distance(answers, salience):
    n = len(answers)
    recorded = answers >= 0
    dist = np.zeros((n, n))
    for i in range(n - 1):
        both = recorded[i] & recorded[i + 1 :]
        differ = (answers[i] != answers[i + 1 :]) & both
        dist[i, i + 1 :] = ((differ * salience).sum(axis=1) + 0.5) / ((both * salience).sum(axis=1) + 1.0)
    return dist + dist.T


def classical_scaling(dist, dims=2):
    sq = dist**2
    centred = -0.5 * (sq - sq.mean(0) - sq.mean(1)[:, None] + sq.mean())
    values, vectors = np.linalg.eigh(centred)
    coords = vectors[:, ::-1][:, :dims] * np.sqrt(values[::-1][:dims])
    return coords * np.sign((coords**3).sum(axis=0))


def average_linkage(dist, ngroups):
    d = dist.copy()
    np.fill_diagonal(d, np.inf)
    groups = {i: [i] for i in range(len(d))}
    heights = []
    while len(groups) > ngroups:
        a, b = sorted(int(k) for k in np.unravel_index(np.argmin(d), d.shape))
        heights.append(d[a, b])
        na, nb = len(groups[a]), len(groups[b])
        d[a, :] = d[:, a] = (na * d[a] + nb * d[b]) / (na + nb)
        d[b, :] = d[:, b] = np.inf
        groups[a].extend(groups.pop(b))
    labels = np.empty(len(d), dtype=int)
    for label, members in enumerate(groups.values()):
        labels[members] = label
    return labels, np.array(heights)


def run(answers, salience, location, ngroups):
    dist = linguistic_distance(answers, salience)
    labels, heights = average_linkage(dist, ngroups)
    i, j = np.triu_indices(len(dist), 1)
    km = np.hypot(*(location[i] - location[j]).T)
    return {
        "map": classical_scaling(dist),
        "group": labels,
        "merge_heights": heights,
        "geography_r": np.corrcoef(np.log1p(km), dist[i, j])[0, 1],
    }
