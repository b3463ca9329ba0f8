"""Approximate singular vectors of a batch of tables, for starts."""

import numpy as np

from ordinate._typing import Array


def compute_ca_scores(cells: Array, effects: Array, axis_count: int) -> tuple[Array, Array]:
    """Return `effects` scaled to the margins of `cells` (B, n, m), and the row scores."""
    expected = effects + 1e-9
    for axis in (1, 2):
        expected *= (cells.sum(axis, keepdims=True) + 1e-6) / expected.sum(axis, keepdims=True)
    vectors = compute_left_vectors((cells - expected) / np.sqrt(expected + 1e-12), axis_count)
    return expected, vectors / np.sqrt(expected.sum(axis=2, keepdims=True))


def compute_left_vectors(matrices: Array, count: int) -> Array:
    """Return left singular vectors times their values, with zeros beyond the rank.

    A start need not be exact, so a few steps of subspace iteration replace a full decomposition.
    """
    is_wide = matrices.shape[1] <= matrices.shape[2]
    gram = matrices @ matrices.mT if is_wide else matrices.mT @ matrices
    size = min(count + 6, gram.shape[1])
    basis = np.random.default_rng(0).standard_normal((gram.shape[1], size), np.float32)
    for _ in range(6):
        basis = np.linalg.qr(gram @ (gram @ basis))[0]
    values, rotation = np.linalg.eigh(basis.mT @ gram @ basis)
    vectors = basis @ rotation
    scores = vectors * np.sqrt(abs(values))[:, None] if is_wide else matrices @ vectors
    return np.pad(scores[..., ::-1], ((0, 0), (0, 0), (0, count)))[..., :count]
