"""The inertia that permuted predictors explain.

The predictors' residuals from the conditions are permuted, while each row keeps its response and
mass. So a test holds its level when masses are uneven, and groups may differ in size. A basis has
shape (n, p), with orthonormal columns that include the root masses and exclude the intercept.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.statistics.inertia_forms import InertiaForm

type Permuter = Callable[[Array], Array]  # from indices (b, n) to unweighted predictors (b, p, n)

MIN_ABSORBED_LEVELS = 10  # a factor with fewer levels is faster as dense columns
_MIN_GRAM_EIGENVALUE = 1e-10  # below this, permuted predictors are rank-deficient


class AddedInertia(NamedTuple):
    """A function of a form and permutations (b, n), and the vectors and level sums of each."""

    compute: Callable[[InertiaForm, Array], Array]
    vector_count: int
    level_count: int = 0


def make_added_inertia(
    masses: Array,
    conditions: Array,
    tested: Array,
    factors: Sequence[Array] = (),
    permute: Permuter | None = None,
    *,
    is_bijective: bool = True,
    first_axis: bool = False,
) -> AddedInertia:
    """Return the inertia that the basis `tested`, once permuted, adds to `conditions`.

    `factors` are the level codes of terms that may lie in the span of the two bases. `permute`
    replaces the reordering of rows, and `is_bijective` promises that no index repeats. With
    `first_axis`, only the leading eigenvalue counts.
    """
    root = np.sqrt(masses)
    if permute is None and not first_axis:
        for codes in sorted(factors, key=np.max, reverse=True):
            if absorbed := _absorb_factor(root, conditions, tested, codes):
                return absorbed
    fixed = np.vstack([root / np.linalg.norm(root), conditions.T])
    unweighted = np.ascontiguousarray(tested.T / root)
    # Equal masses keep a reordered basis orthonormal, and orthogonal to the intercept.
    stays_orthonormal = is_bijective and not (permute or conditions.size or np.ptp(masses))

    def compute(form: InertiaForm, indices: Array) -> Array:
        if stays_orthonormal:
            vectors = tested.T.astype(form.dtype).take(indices, axis=1, mode="clip").swapaxes(0, 1)
        else:
            vectors = permute(indices) if permute else _take_rows(unweighted, indices)
            vectors *= root
            flat = vectors.reshape(-1, len(root))
            vectors = _orthonormalize((flat - (flat @ fixed.T).dot(fixed)).reshape(vectors.shape))
        if first_axis:
            return np.asarray(np.linalg.eigvalsh(form.compute_products(vectors))[:, -1])
        return _sum_inertia(form, vectors)

    return AddedInertia(compute, tested.shape[1])


def _absorb_factor(
    root: Array, conditions: Array, tested: Array, codes: Array
) -> AddedInertia | None:
    """Replace a factor's columns by sums over its levels, if it is in the model and that is faster.

    The model A is spanned by the factor's indicators D and a few more columns E. The intercept and
    `tested` span the part S of A that is orthogonal to the conditions Z; call the rest K. After
    permuting, the inertia of S and Z together is that of D and E, less K, plus Z's residual from S.
    """
    level_count, condition_count = int(codes.max()) + 1, conditions.shape[1]
    extra_count = 1 + condition_count + tested.shape[1] - level_count
    vector_count = extra_count + 2 * condition_count
    if extra_count < 0 or MIN_ABSORBED_LEVELS + vector_count > tested.shape[1]:
        return None
    model, observed = np.vstack([conditions.T, tested.T])[None], _Levels(codes[None], root)
    extra = _orthonormalize(model - observed.project(model))[0]
    extra = extra[np.linalg.norm(extra, axis=1) > 0.5]
    if len(extra) != extra_count:
        return None
    z = np.ascontiguousarray(conditions.T)
    z_by_level, z_by_extra = observed.sum(z[None]), z @ extra.T  # Z'D and Z'E

    def compute(form: InertiaForm, indices: Array) -> Array:
        levels = _Levels(codes[indices], root)
        inertia = form.compute_level_inertia(levels.codes, levels.masses)
        e = _take_rows(extra / root, indices) * root
        means = levels.sum(e) / levels.masses[:, None]
        e -= levels.expand(means)
        whitening = _compute_whitening(e)
        e = whitening @ e
        # K represents, within the permuted A, the constraints Z'(Da + Ee) = 0 that define S.
        slopes = (z_by_extra - z_by_level @ means.mT) @ whitening.mT
        k = _orthonormalize(levels.expand(z_by_level / levels.masses[:, None]) + slopes @ e)
        residual = _orthonormalize(z - levels.project(z[None]) - z @ e.mT @ e + z @ k.mT @ k)
        inertia += _sum_inertia(form, e) - _sum_inertia(form, k) + _sum_inertia(form, residual)
        return np.asarray(inertia - _sum_inertia(form, z[None]))

    return AddedInertia(compute, 1 + vector_count, level_count)


class _Levels:
    """The weighted indicators D of b arrangements of a factor, with `codes` of shape (b, n)."""

    def __init__(self, codes: Array, root: Array) -> None:
        self.codes, self.root, self.count = codes, root, int(codes.max()) + 1
        self.masses = self.sum(root[None, None])[:, 0]

    def sum(self, vectors: Array) -> Array:
        """Return `vectors` (b or 1, p, n) times D, of shape (b, p, levels)."""
        shape = len(self.codes), vectors.shape[1], self.count
        offsets = self.count * np.arange(shape[0] * shape[1]).reshape(*shape[:2], 1)
        bins = self.codes[:, None] + offsets
        weights = np.broadcast_to(vectors * self.root, bins.shape)
        return np.bincount(bins.ravel(), weights.ravel(), int(np.prod(shape))).reshape(shape)

    def expand(self, coefficients: Array) -> Array:
        """Return `coefficients` (b, p, levels) times D', of shape (b, p, n)."""
        return np.asarray(np.take_along_axis(coefficients, self.codes[:, None], axis=2) * self.root)

    def project(self, vectors: Array) -> Array:
        return self.expand(self.sum(vectors) / self.masses[:, None])


def _take_rows(columns: Array, indices: Array) -> Array:
    """Reorder `columns` (p, n) by each of `indices` (b, n), to shape (b, p, n)."""
    return np.ascontiguousarray(columns.take(indices, axis=1).swapaxes(0, 1))


def _sum_inertia(form: InertiaForm, vectors: Array) -> Array:
    """Return the inertia of each of b orthonormal sets of `vectors` (b, p, n)."""
    if not vectors.size:
        return np.zeros(len(vectors))
    if not vectors.flags.c_contiguous:  # stored as (p, b, n), which needs no copy
        inertia = form.compute_inertia(vectors.swapaxes(0, 1).reshape(-1, vectors.shape[2]))
        return np.asarray(inertia.reshape(-1, len(vectors)).sum(axis=0))
    inertia = form.compute_inertia(vectors.reshape(-1, vectors.shape[2]))
    return np.asarray(inertia.reshape(vectors.shape[:2]).sum(axis=1))


def _compute_whitening(vectors: Array) -> Array:
    """Return W (b, p, p) such that W @ vectors is orthonormal, with zero rows for lost rank."""
    eigenvalues, eigenvectors = np.linalg.eigh(vectors @ vectors.mT)
    eigenvalues[eigenvalues <= _MIN_GRAM_EIGENVALUE] = np.inf
    return np.asarray((eigenvectors / np.sqrt(eigenvalues)[:, None]).mT)


def _orthonormalize(vectors: Array) -> Array:
    return np.asarray(_compute_whitening(vectors) @ vectors)
