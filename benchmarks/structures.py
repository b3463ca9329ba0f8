"""Tables whose latent structure is known, for the verdict's studies and for its tests."""

import numpy as np

SHAPES = ((60, 30), (100, 40), (150, 60))


def draw_structure(kind, seed):
    """Return counts with a "cycle", "clusters", a "branch" or "replicates", and the rows' truth.

    The seed also selects the size, and Poisson, negative binomial or binary noise.
    """
    rng = np.random.default_rng([seed, 7])
    (n, m), family = SHAPES[seed % 3], seed // 3 % 3
    peaks, tolerances = rng.uniform(1, 3, m), rng.uniform(0.5, 1, m)
    effects = rng.normal(0, rng.choice([0, 0.4]), (n, 1))
    if kind == "cycle":
        truth = rng.uniform(0, 2 * np.pi, n)
        eta = peaks + (np.cos(truth[:, None] - rng.uniform(0, 2 * np.pi, m)) - 1) / tolerances**2
    elif kind == "clusters":
        truth = np.arange(n) % rng.integers(2, 6)
        eta = rng.normal(peaks - 2, 1.5, (truth.max() + 1, m))[truth]
    elif kind == "branch":
        truth, optima = (
            rng.uniform(0, 2.5, k) * np.exp(2j * np.pi / 3 * rng.integers(3, size=k))
            for k in (n, m)
        )
        eta = peaks - abs(truth[:, None] - optima) ** 2 / (2 * tolerances**2)
    else:  # subsamples of sites on one gradient, which share each site's overdispersion
        copies = rng.integers(2, 5)
        x = rng.normal(size=(max(n // copies, 25), 1))
        eta = peaks - (x - rng.uniform(-2, 2, m)) ** 2 / (2 * tolerances**2)
        eta = np.repeat(eta + np.log(rng.gamma(2, 0.5, eta.shape)), copies, axis=0)
        truth, effects, family = x.repeat(copies), 0, 2 * (family == 2)
    means = np.exp(eta + effects)
    if family == 2:
        return 1 * (rng.random(means.shape) < means / (1 + means)), truth
    return rng.poisson(means * rng.gamma(3, 1 / 3, means.shape) if family else means), truth


def draw_irregular_gradient(seed):
    """Return rich counts on one long gradient, with flat-topped or strongly skewed responses."""
    rng, m = np.random.default_rng([seed, 8]), 40
    distances = rng.random(([80, 200, 400][seed % 3], 1)) - rng.random(m)
    if seed % 2:
        shapes = 1 / (1 + np.exp(50 * (abs(distances) - rng.uniform(0.05, 0.3, m))))
    else:
        left, right = rng.uniform(0.02, 0.2, (2, m))
        shapes = np.exp(-0.5 * (distances / np.where(distances < 0, left, right)) ** 2)
    return rng.poisson(rng.lognormal(rng.uniform(2, 6), 1, m) * shapes)


def shuffle_columns(cells, gradient, gradient_count, rng):
    """Return real cells, shuffled within columns so that 0, 1 or 2 gradients remain."""
    if gradient_count == 0:
        return rng.permuted(cells, axis=0)
    n = len(cells)
    ordered = cells[np.lexsort((rng.random(n), gradient))]
    first, second = (
        np.take_along_axis(
            ordered, rng.normal(np.arange(n)[:, None], n / 25, cells.shape).argsort(0), 0
        )
        for _ in range(2)
    )
    return first if gradient_count == 1 else np.hstack([first, rng.permutation(second)])


def draw_study(kind, seed):
    """Return counts, metadata and the number of gradients, with a "batch" or repeated "visits"."""
    rng, count, m = np.random.default_rng([seed, 9]), seed % 3, 40
    labels = np.arange(100) % 3 if kind == "batch" else np.arange(12).repeat(11)
    x = rng.normal(size=(len(labels), 1, count))
    if kind == "visits":  # the first gradient is time, which all units share
        x[:, 0, :1] = np.tile(np.linspace(-1.6, 1.6, 11), 12)[:, None][:, :count]
    distances = (x - rng.uniform(-1.5, 1.5, (m, count))) / rng.uniform(0.7, 1.2, (m, count))
    effects = rng.normal(0, 1.2 if kind == "batch" else 0.6, (labels.max() + 1, m))[labels]
    means = np.exp(rng.uniform(1, 3, m) - 0.5 * (distances**2).sum(axis=2) + effects)
    return rng.negative_binomial(3, 3 / (3 + means)), {kind: labels.astype(str)}, count
