"""Field-normalised citation impact, h-indices and journal influence from a list of citations."""

import numpy as np

KIND = "indexing"
YEARS, FIELDS = 12, 6


def inputs(size, rng):
    n, journals = {"small": (80, 6), "medium": (75_000, 120), "large": (380_000, 400)}[size]
    papers = {
        "year": np.sort(rng.integers(0, YEARS, n)),
        "journal": rng.integers(0, journals, n),
        "author": rng.integers(0, n // 10, n),
    }
    citing = rng.integers(1, n, 10 * n)
    cited = (citing * rng.random(10 * n) ** 1.6).astype(np.int64)
    return papers, citing, cited, rng.integers(0, FIELDS, journals)


def h_index(author, citations):
    order = np.lexsort((-citations, author))
    author, citations = author[order], citations[order]
    _, first, count = np.unique(author, return_index=True, return_counts=True)
    rank = np.arange(len(author)) - np.repeat(first, count) + 1
    return np.add.reduceat((citations >= rank).astype(int), first)


def run(papers, citing, cited, journal_field):
    year, journal, author = papers["year"], papers["journal"], papers["author"]
    n, journals = len(year), len(journal_field)
    independent = author[citing] != author[cited]
    citing, cited = citing[independent], cited[independent]
    citations = np.bincount(cited, minlength=n)

    cohort = journal_field[journal] * YEARS + year
    expected = np.bincount(cohort, weights=citations) / np.maximum(np.bincount(cohort), 1)
    normalised = citations / np.maximum(expected[cohort], 0.1)
    author_impact = np.bincount(author, weights=normalised) / np.maximum(np.bincount(author), 1)

    recent = year[citing] - year[cited] <= 5
    exchange = np.zeros((journals, journals))
    np.add.at(exchange, (journal[cited[recent]], journal[citing[recent]]), 1.0)
    np.fill_diagonal(exchange, 0)
    exchange /= np.maximum(exchange.sum(axis=0), 1)
    share = np.bincount(journal, minlength=journals) / n
    influence = share
    for _ in range(25):
        influence = 0.85 * exchange @ influence + 0.15 * share
    most_cited = np.argsort(-citations, kind="stable")[:20]
    return h_index(author, citations), author_impact, influence, most_cited
