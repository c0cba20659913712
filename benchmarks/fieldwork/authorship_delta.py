"""Attribute disputed texts by Burrows's Delta on the most frequent words, with a bootstrap consensus vote."""

from collections import Counter

import numpy as np

KIND = "program"


def inputs(size, rng):
    authors, each, words, vocab, rounds = {
        "small": (3, 3, 600, 120, 4),
        "medium": (10, 8, 20_000, 5000, 70),
        "large": (24, 10, 80_000, 20_000, 150),
    }[size]
    zipf = 1 / np.arange(2.7, vocab + 2.5)
    habits = zipf * rng.lognormal(0, 0.2, (authors, vocab))
    habits /= habits.sum(axis=1, keepdims=True)

    def write(a):
        return rng.choice(vocab, int(words * rng.uniform(0.6, 1.4)), p=habits[a])

    corpus = [(f"author{a:02d}", write(a)) for a in range(authors) for _ in range(each)]
    disputed = [write(a) for a in rng.integers(0, authors, authors)]
    return corpus, disputed, vocab, rounds


def frequencies(texts, vocab):
    return np.array([np.bincount(tokens, minlength=vocab) / len(tokens) for tokens in texts])


def yules_k(tokens):
    spectrum = np.bincount(np.bincount(tokens))
    m = np.arange(len(spectrum))
    return 1e4 * ((m * m * spectrum).sum() - len(tokens)) / len(tokens) ** 2


def run(corpus, disputed, vocab, rounds):
    labels = [author for author, _ in corpus]
    names = sorted(set(labels))
    known = frequencies([text for _, text in corpus], vocab)
    unknown = frequencies(disputed, vocab)

    widespread = np.flatnonzero((known > 0).mean(axis=0) >= 0.65)  # culling
    mfw = widespread[np.argsort(-known[:, widespread].mean(axis=0), kind="stable")[:500]]
    mu, sd = known[:, mfw].mean(axis=0), known[:, mfw].std(axis=0, ddof=1)
    zk, zu = (known[:, mfw] - mu) / sd, (unknown[:, mfw] - mu) / sd

    rng = np.random.default_rng(1787)
    votes = [Counter() for _ in disputed]
    for _ in range(rounds):
        cols = rng.choice(len(mfw), len(mfw) // 2, replace=False)
        delta = np.abs(zu[:, None, cols] - zk[None, :, cols]).mean(axis=2)
        for tally, nearest in zip(votes, delta.argmin(axis=1)):
            tally[labels[nearest]] += 1

    winners = [tally.most_common(1)[0] for tally in votes]
    return {
        "author": np.array([names.index(name) for name, _ in winners]),
        "support": np.array([n / rounds for _, n in winners]),
        "delta": delta,
        "richness": np.array([yules_k(text) for text in disputed]),
    }
