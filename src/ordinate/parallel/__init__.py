"""Passes over a matrix in chunks of rows: in a loop, on threads, or on Dask."""
