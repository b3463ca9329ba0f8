"""Models that estimate a variable from a row's composition.

Each is fitted to a `TrainingSet`, and predicts from a chunk of proportions, dense or sparse.
Notation: n rows have known values, and there are m columns.
"""
