"""Positions on a gradient that obey pairs of known order."""
