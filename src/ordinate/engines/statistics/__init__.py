"""Statistics that several methods share: ranks, regression and permutation tests."""
