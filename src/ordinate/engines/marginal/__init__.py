"""The marginal fit: rows have random positions, which are integrated out.

`model_selection` calls `multistart`, which runs `em` from each start of `initialization`. An EM
iteration is an `e_step` over the nodes of `quadrature`, then an `m_step` under the `column_prior`
and the `latent_prior`. `rotation` fixes the axes. `posterior`, `covariance`, `column_tests` and
`variation` describe the result, and `depth` places new rows.

Notation: a table has n rows and m columns. A row has D coordinates z: its position x on d
gradients, then its standardized row effect r if the model has one. A column has p parameters,
q of them for covariates. The shared grid has G nodes, and an adaptive rule has Q.
"""
