"""The working model behind the verdict: quasi-likelihood on any set of latent nodes.

It assumes only that a column's mean is a smooth, log-quadratic function of a row's node. The nodes
may fill a line, a plane, a circle or a set of classes, so one held-out score compares them all.
Arrays are float32, and their first dimension is a batch of B masks of one (n, m) table. G is the
number of nodes, and p the number of basis functions.
"""
