"""The joint fit, in which rows and columns both have parameters: RC(M) and the power link.

`model` defines the objective. `alternating` and `newton_step` compute the two kinds of step, and
`optimizer` iterates them from one start. `search` compares the starts of `initialization` and
`screening`, and decides whether a finite maximum exists. `settings` holds the tuning constants.

`product_model` and `product_search` fit models of layered and square tables by the same iteration,
which is in `damped_newton`.
"""
