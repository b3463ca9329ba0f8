"""Distances between rows, and the ordinations of them: PCoA and NMDS."""

from ordinate.methods.distance.distances import compute_distances, resolve_distances
from ordinate.methods.distance.nmds import nmds
from ordinate.methods.distance.pcoa import pcoa
from ordinate.methods.distance.rarefaction import rarefy

__all__ = ["compute_distances", "nmds", "pcoa", "rarefy", "resolve_distances"]
