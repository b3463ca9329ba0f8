"""The weighted SVD behind PCA, CA, DCA, CCA, RDA and all starting values."""

from ordinate.engines.linalg.spaces import (
    Axes,
    Space,
    build_ca_space,
    build_pca_space,
    compute_ca_axes,
    compute_pca_axes,
)

__all__ = [
    "Axes",
    "Space",
    "build_ca_space",
    "build_pca_space",
    "compute_ca_axes",
    "compute_pca_axes",
]
