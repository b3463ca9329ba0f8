"""Distances between rows, Gower's centring, and the solvers of PCoA and NMDS.

"Condensed" distances are the upper triangle, row by row, as from SciPy's `pdist`.
"""
